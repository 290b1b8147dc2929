#include "core/model/expression.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace mantissa {
namespace {

/// So that any product of two values is safe.
constexpr Index largest_value = Index{1} << 31;
/// It bounds the parser's depth too.
constexpr std::size_t most_characters = 200;

struct Operator {
  std::string_view sign;
  int precedence;
  Index (*apply)(Index, Index);
};

Index divided(Index a, Index b) {
  if (b == 0) throw InputError("divides by zero");
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

Index raised(Index base, Index exponent) {
  if (exponent < 0 || exponent > 31) throw InputError("has an exponent outside 0 to 31");
  Index power = 1;
  for (; exponent > 0 && std::abs(power) <= largest_value; --exponent) power *= base;
  return power;
}

template <class Rule>
Index by(Index a, Index b) {
  return static_cast<Index>(Rule{}(a, b));
}

constexpr int power_precedence = 6;

// A sign comes before any that it begins with.
constexpr std::array operators{
    Operator{"or", 1, by<std::logical_or<>>},
    Operator{"and", 2, by<std::logical_and<>>},
    Operator{"==", 3, by<std::equal_to<>>},
    Operator{"!=", 3, by<std::not_equal_to<>>},
    Operator{"<=", 3, by<std::less_equal<>>},
    Operator{">=", 3, by<std::greater_equal<>>},
    Operator{"<", 3, by<std::less<>>},
    Operator{">", 3, by<std::greater<>>},
    Operator{"+", 4, by<std::plus<>>},
    Operator{"-", 4, by<std::minus<>>},
    Operator{"*", 5, by<std::multiplies<>>},
    Operator{"/", 5, divided},
    Operator{"%", 5, [](Index a, Index b) { return a - divided(a, b) * b; }},
    Operator{"^", power_precedence, raised}};

Index called(std::string_view function, const std::vector<Index>& given) {
  if (function == "min") return *std::min_element(given.begin(), given.end());
  if (function == "max") return *std::max_element(given.begin(), given.end());
  if (function == "if" && given.size() == 3) return given[0] != 0 ? given[1] : given[2];
  if (function == "log2" && given.size() == 1) {
    if (given[0] < 1) throw InputError("takes the logarithm of a number below 1");
    return static_cast<Index>(std::bit_width(static_cast<std::uint64_t>(given[0]))) - 1;
  }
  throw InputError("calls something other than min(...), max(...), log2(x) or if(test, a, b)");
}

// NOLINTBEGIN(misc-no-recursion): bounded by the formula's length
class Parser {
 public:
  Parser(std::string_view text, const Variables& variables) : rest_(text), variables_(variables) {}

  Index whole() {
    const Index value = chain(0);
    if (!trimmed(rest_).empty()) stumble();
    return value;
  }

 private:
  /// Takes operators for as long as they bind tighter than `precedence`.
  Index chain(int precedence) {
    Index value = operand();
    while (true) {
      if (std::abs(value) > largest_value) throw InputError("goes beyond 2^31");
      rest_ = trimmed(rest_);
      const auto* next =
          std::find_if(operators.begin(), operators.end(),
                       [&](const Operator& each) { return rest_.starts_with(each.sign); });
      if (next == operators.end() || next->precedence <= precedence) return value;
      take(next->sign);
      value = next->apply(value, chain(std::min(next->precedence, power_precedence - 1)));
    }
  }

  Index operand() {
    if (take("-")) return -chain(power_precedence - 1);
    if (take("(")) return closed(chain(0));
    const std::size_t length = std::min(
        rest_.size(), lower_case(rest_).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_"));
    if (length == 0) stumble();
    const std::string_view word = rest_.substr(0, length);
    rest_.remove_prefix(length);
    if (const auto number = parse_integer(word)) return *number;
    if (!take("(")) return variable(word);
    std::vector<Index> given{chain(0)};
    while (take(",")) given.push_back(chain(0));
    return closed(called(word, given));
  }

  Index variable(std::string_view name) const {
    if (const auto found = variables_.find(name); found != variables_.end()) return found->second;
    std::vector<std::string> names;
    for (const auto& entry : variables_) names.push_back(entry.first);
    if (names.empty()) throw InputError("stands where a plain number belongs");
    throw InputError(fmt::format("names {}, where only {} are known", name, join(names, ", ")));
  }

  Index closed(Index value) {
    if (!take(")")) stumble();
    return value;
  }

  bool take(std::string_view sign) {
    rest_ = trimmed(rest_);
    const bool found = rest_.starts_with(sign);
    if (found) rest_.remove_prefix(sign.size());
    return found;
  }

  [[noreturn]] void stumble() const {
    throw InputError(rest_.empty() ? "ends too early"
                                   : fmt::format("cannot be read from \"{}\" on", rest_));
  }

  std::string_view rest_;
  const Variables& variables_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Index evaluate(std::string_view formula, const Variables& variables) {
  try {
    if (formula.size() > most_characters)
      throw InputError(fmt::format("is over {} characters long", most_characters));
    return Parser(formula, variables).whole();
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("the formula \"{}\" {}", formula.substr(0, most_characters), error.what()));
  }
}

}  // namespace mantissa
