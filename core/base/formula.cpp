#include "core/base/formula.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cmath>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace mantissa {
namespace {

/// So that any product of two values is safe.
constexpr Index largest_value = Index{1} << 31;
/// It bounds the parser's depth too.
constexpr std::size_t max_characters = 200;

template <class Number>
struct Operator {
  std::string_view sign;
  int precedence;
  Number (*apply)(Number, Number);
};

template <class Number>
Number divided(Number a, Number b) {
  if constexpr (std::is_integral_v<Number>) {
    if (b == 0) throw InputError("divides by zero");
    return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  } else {
    return a / b;
  }
}

Index raised(Index base, Index exponent) {
  if (exponent < 0 || exponent > 31) throw InputError("has an exponent outside 0 to 31");
  Index power = 1;
  for (; exponent > 0 && std::abs(power) <= largest_value; --exponent) power *= base;
  return power;
}

double raised(double base, double exponent) {
  return std::pow(base, exponent);
}

Index left_over(Index a, Index b) {
  return a - divided(a, b) * b;
}

double left_over(double a, double b) {
  return a - std::floor(a / b) * b;
}

Index logarithm(Index value) {
  if (value < 1) throw InputError("takes the logarithm of a number below 1");
  return static_cast<Index>(std::bit_width(static_cast<std::uint64_t>(value))) - 1;
}

double logarithm(double value) {
  return std::log2(value);
}

template <class Number>
bool differ(Number a, Number b) {
  return a < b || a > b;
}

template <class Rule, class Number>
Number by(Number a, Number b) {
  return static_cast<Number>(Rule{}(a, b));
}

constexpr int power_precedence = 6;

// A sign comes before any that it begins with.
template <class N>
constexpr std::array<Operator<N>, 14> operators{
    {{"or", 1, [](N a, N b) -> N { return differ<N>(a, 0) || differ<N>(b, 0); }},
     {"and", 2, [](N a, N b) -> N { return differ<N>(a, 0) && differ<N>(b, 0); }},
     {"==", 3, by<std::equal_to<>>},
     {"!=", 3, [](N a, N b) -> N { return differ(a, b); }},
     {"<=", 3, by<std::less_equal<>>},
     {">=", 3, by<std::greater_equal<>>},
     {"<", 3, by<std::less<>>},
     {">", 3, by<std::greater<>>},
     {"+", 4, by<std::plus<>>},
     {"-", 4, by<std::minus<>>},
     {"*", 5, by<std::multiplies<>>},
     {"/", 5, divided},
     {"%", 5, left_over},
     {"^", power_precedence, raised}}};

template <class Number>
Number called(std::string_view function, const std::vector<Number>& given) {
  if (function == "min" || function == "max") {
    // It would otherwise depend on their order whether NaN is passed on.
    const auto broken =
        std::find_if(given.begin(), given.end(), [](Number each) { return std::isnan(each); });
    const auto [least, most] = std::minmax_element(given.begin(), given.end());
    return *(broken != given.end() ? broken : function == "min" ? least : most);
  }
  if (function == "if" && given.size() == 3)
    return differ<Number>(given[0], 0) ? given[1] : given[2];
  if (function == "log2" && given.size() == 1) return logarithm(given[0]);
  if (function == "abs" && given.size() == 1) return std::abs(given[0]);
  throw InputError(
      "calls something other than min(...), max(...), abs(x), log2(x) or if(test, a, b)");
}

// NOLINTBEGIN(misc-no-recursion): bounded by the formula's length
template <class Number>
class Parser {
 public:
  using Names = std::function<Number(std::string_view)>;

  Parser(std::string_view text, const Names& names) : rest_(text), names_(names) {}

  Number whole() {
    const Number value = chain(0);
    if (!trimmed(rest_).empty()) stumble();
    return value;
  }

 private:
  static constexpr bool is_whole = std::is_integral_v<Number>;

  /// Takes operators for as long as they bind tighter than `precedence`.
  Number chain(int precedence) {
    Number value = operand();
    while (true) {
      if (is_whole && std::abs(value) > largest_value) throw InputError("goes beyond 2^31");
      rest_ = trimmed(rest_);
      const auto* next =
          std::find_if(operators<Number>.begin(), operators<Number>.end(),
                       [&](const Operator<Number>& each) { return rest_.starts_with(each.sign); });
      if (next == operators<Number>.end() || next->precedence <= precedence) return value;
      take(next->sign);
      value = next->apply(value, chain(std::min(next->precedence, power_precedence - 1)));
    }
  }

  Number operand() {
    constexpr std::string_view letters = ".abcdefghijklmnopqrstuvwxyz0123456789_";
    if (take("-")) return -chain(power_precedence - 1);
    if (take("(")) return closed(chain(0));
    if (!is_whole && take("{")) {
      const std::string_view name = take_word(rest_.find('}'));
      if (!take("}")) stumble();
      return names_(name);
    }
    const std::string_view word =
        take_word(lower_case(rest_).find_first_not_of(letters.substr(is_whole ? 1 : 0)));
    if constexpr (is_whole) {
      if (const auto number = parse_integer(word)) return *number;
    } else {
      if (const auto number = parse_double(word)) return *number;
    }
    if (!take("(")) return names_(word);
    std::vector<Number> given{chain(0)};
    while (take(",")) given.push_back(chain(0));
    return closed(called(word, given));
  }

  std::string_view take_word(std::size_t length) {
    const std::string_view word = rest_.substr(0, length);
    if (word.empty()) stumble();
    rest_.remove_prefix(word.size());
    return word;
  }

  Number closed(Number value) {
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
  const Names& names_;
};
// NOLINTEND(misc-no-recursion)

template <class Number>
Number value_of(std::string_view formula, const typename Parser<Number>::Names& names) {
  try {
    if (formula.size() > max_characters)
      throw InputError(fmt::format("is over {} characters long", max_characters));
    return Parser<Number>(formula, names).whole();
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("the formula \"{}\" {}", formula.substr(0, max_characters), error.what()));
  }
}

}  // namespace

Index evaluate(std::string_view formula, const Variables& variables) {
  return value_of<Index>(formula, [&](std::string_view name) {
    if (const auto found = variables.find(name); found != variables.end()) return found->second;
    std::vector<std::string> names;
    for (const auto& entry : variables) names.push_back(entry.first);
    if (names.empty()) throw InputError("stands where a plain number belongs");
    throw InputError(fmt::format("names {}, where only {} are known", name, join(names, ", ")));
  });
}

double evaluate_real(std::string_view formula, const Lookup& lookup) {
  return value_of<double>(formula, lookup);
}

}  // namespace mantissa
