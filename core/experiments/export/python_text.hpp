// Values as Python source.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/numeric/format.hpp"

namespace mantissa {

/// An expression for any bytes. Users' text reaches exported code only through this.
std::string python_string(std::string_view text);

/// A literal that Python reads as a float, even if the number is whole.
std::string python_float(double value);

/// Items between two brackets, in lines of their own if they are many.
std::string python_list(const std::vector<std::string>& items, std::string_view brackets = "[]",
                        std::size_t columns = 100);
std::string python_strings(const std::vector<std::string>& texts, std::string_view brackets = "[]");
std::string python_numbers(const std::vector<double>& values);

/// Code with its lines after the first moved so many spaces to the right.
std::string indented(std::string_view code, std::size_t spaces);

/// `Fp16Master` for `fp16-master`. Only letters and digits are kept.
std::string python_class_name(std::string_view name);

constexpr std::string_view python_bool(bool value) {
  return value ? "True" : "False";
}

/// `float16`, as PyTorch and Keras both name it.
std::string_view python_type(Format format);

inline std::string torch_type(Format format) {
  return "torch." + std::string(python_type(format));
}

}  // namespace mantissa
