// A table of text, and the forms that people paste it in.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mantissa {

/// The first row holds the titles. All but the first column are numbers.
using TextTable = std::vector<std::vector<std::string>>;

// In none of these can a cell be taken for markup or a formula.
std::string to_markdown(const TextTable& table);
std::string to_latex(const TextTable& table);
/// With the rules of the booktabs package.
std::string to_booktabs(const TextTable& table);
std::string to_csv(const TextTable& table);
std::string to_html(const TextTable& table);

std::string html_text(std::string_view text);

}  // namespace mantissa
