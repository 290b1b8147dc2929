// Adds options whose values are read here, not by CLI11, which takes `010` for octal and follows
// the locale's decimal mark.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/index.hpp"

namespace CLI {
class App;
}

namespace mantissa {

class Options {
 public:
  using Store = std::function<void(const std::string&)>;
  enum class Zero : std::uint8_t { Allowed, Refused };

  explicit Options(CLI::App& app) : app_(app) {}

  void group(std::string name) { group_ = std::move(name); }

  void add(const std::string& name, const std::string& value, const std::string& help,
           const Store& store);
  void require(const std::string& name);
  void exclude(const std::string& name, const std::string& other);

  template <class Text>
  void text(const std::string& name, const std::string& value, Text& target,
            const std::string& help) {
    add(name, value, help, [&target](const std::string& given) { target = given; });
  }

  /// With a `list`, these two take several values between commas, and `target` gets the first.
  void integer(const std::string& name, Index& target, Index least, const std::string& help,
               std::vector<Index>* list = nullptr);
  void number(const std::string& name, double& target, Zero zero, const std::string& help,
              std::vector<double>* list = nullptr);
  void size(const std::string& name, Index& target, const std::string& help);

  /// `choices` are separated by bars.
  void choice(const std::string& name, const std::string& choices, const std::string& help,
              const Store& store);
  void choice(const std::string& name, const std::string& choices, std::string& target,
              const std::string& help);

  template <class Value>
  void flag(const std::string& name, Value& target, Value value, const std::string& help) {
    add_flag(name, help, [&target, value] { target = value; });
  }

  static Index integer_in(std::string_view name, std::string_view given, Index least);
  [[noreturn]] static void reject(std::string_view name, std::string_view given,
                                  std::string_view wanted);

 private:
  void add_flag(const std::string& name, const std::string& help, const std::function<void()>& set);

  CLI::App& app_;
  std::string group_ = "Options";
};

}  // namespace mantissa
