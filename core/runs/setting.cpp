// What can be done with any row of the settings table.
#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/runs/record.hpp"
#include "core/runs/settings_table.hpp"

namespace mantissa {
namespace {

template <class T>
struct Unwrapped {
  using Type = T;
};

template <class T>
struct Unwrapped<std::optional<T>> {
  using Type = T;
};

/// Calls `visit(value, a value of its type without any optional)`.
template <class AnySettings, class Visit>
auto with_value(const Setting& setting, AnySettings& settings, const Visit& visit) {
  return std::visit(
      [&]<class T>(T Settings::*member) {
        return visit(settings.*member, typename Unwrapped<T>::Type{});
      },
      setting.member);
}

template <class T>
std::string value_as_text(const T& value) {
  if constexpr (requires { value.has_value(); }) {
    return value ? value_as_text(*value) : "";
  } else if constexpr (std::is_enum_v<T>) {
    return std::string(names_of(value).at(static_cast<std::size_t>(value)));
  } else if constexpr (std::is_same_v<T, LossScale>) {
    return to_text(value);
  } else {
    return fmt::format("{}", value);
  }
}

template <class Number>
bool is_within(const Setting::Limits& limits, Number value) {
  return static_cast<double>(value) >= limits.min && static_cast<double>(value) <= limits.max;
}

/// What to use, for an error.
std::string wanted_by(const Setting& setting) {
  if (setting.kind == Setting::Kind::Bytes) return "a size such as 512MiB, 11GiB or 11GB";
  if (!setting.limits.text.empty()) return std::string(setting.limits.text);
  if (!setting.is<Index>()) return setting.value_text();
  std::string words;
  for (const auto& word : setting.words) words += fmt::format("{}, ", word.first);
  const bool has_max = setting.limits.max < 0x1p62;
  return fmt::format("{}{}a whole number from {:.0f}{}", words, words.empty() ? "" : "or ",
                     setting.limits.min,
                     has_max ? fmt::format(" to {:.0f}", setting.limits.max) : "");
}

std::optional<Index> integer_for(const Setting& setting, std::string_view text) {
  for (const auto& [word, value] : setting.words) {
    if (word == lower_case(text)) return value;
  }
  const auto value = setting.kind == Setting::Kind::Bytes ? parse_bytes(text) : parse_integer(text);
  return value && is_within(setting.limits, *value) ? value : std::nullopt;
}

/// Empty if the text is no value of the setting.
template <class T>
std::optional<T> value_for(const Setting& setting, std::string_view text) {
  if constexpr (std::is_same_v<T, Index>) {
    return integer_for(setting, text);
  } else if constexpr (std::is_same_v<T, double>) {
    const std::optional<double> value = parse_double(text);
    return value && is_within(setting.limits, *value) ? value : std::nullopt;
  } else if constexpr (std::is_enum_v<T>) {
    const Names names = names_of(T{});
    const auto found = std::find(names.begin(), names.end(), lower_case(text));
    return found == names.end() ? std::nullopt
                                : std::optional(static_cast<T>(found - names.begin()));
  } else if constexpr (std::is_same_v<T, LossScale>) {
    return parse_loss_scale(text);
  } else if constexpr (std::is_same_v<T, bool>) {
    return text == "true";
  } else {
    return T(text);
  }
}

}  // namespace

std::string Setting::option_name() const {
  std::string name = option.empty() ? fmt::format("--{}", key) : std::string(option);
  std::replace(name.begin(), name.end(), '_', '-');
  return name;
}

std::string Setting::value_text() const {
  if (!value_name.empty()) return std::string(value_name);
  if (kind != Kind::Plain)
    return kind == Kind::Bytes ? "SIZE" : kind == Kind::File ? "FILE" : "FOLDER";
  const Names names = choices();
  std::vector<std::string> forms(names.begin(), names.end());
  for (const auto& word : words) forms.emplace_back(word.first);
  if (is<Index>()) forms.emplace_back("N");
  if (is_real()) forms.emplace_back("X");
  return join(forms, "|");
}

Names Setting::choices() const {
  const Settings any;
  return with_value(*this, any, []<class T>(const auto& /*value*/, const T& tag) {
    if constexpr (std::is_enum_v<T>) {
      return names_of(tag);
    } else {
      return Names();
    }
  });
}

bool Setting::has_default(const Settings& settings) const {
  static const Settings defaults;
  return std::visit([&](auto field) { return settings.*field == defaults.*field; }, member);
}

void Setting::reset(Settings& settings) const {
  std::visit([&](auto field) { settings.*field = Settings{}.*field; }, member);
}

std::string Setting::text_in(const Settings& settings) const {
  return with_value(*this, settings,
                    [](const auto& value, const auto& /*tag*/) { return value_as_text(value); });
}

void Setting::parse(std::string_view text, Settings& settings, std::string_view called) const {
  with_value(*this, settings, [&]<class T>(auto& value, const T& /*tag*/) {
    const std::optional<T> parsed = value_for<T>(*this, text);
    if (!parsed)
      throw InputError(fmt::format("{} cannot be \"{}\". Use {}.", called, text, wanted_by(*this)));
    value = T(*parsed);
  });
}

void Setting::check(const Settings& settings) const {
  if (has_default(settings)) return;
  with_value(*this, settings, [&]<class T>(const auto& value, const T& /*tag*/) {
    if constexpr (std::is_same_v<T, Index> || std::is_same_v<T, double>) {
      const T number = std::optional<T>(value).value_or(0);
      if (!is_within(limits, number))
        throw InputError(fmt::format("The {} cannot be {}. Use {}.", lower_case(label), number,
                                     wanted_by(*this)));
    }
  });
  if (!optimizer || suits(settings.optimizer)) return;
  const auto title = [](OptimizerKind which) {
    return setting_named("optimizer").titles.at(static_cast<std::size_t>(which));
  };
  throw InputError(
      fmt::format("{} is a setting of {}, but the optimizer is {}. Leave it out, or use {}.", label,
                  title(*optimizer), title(settings.optimizer), to_text(*optimizer)));
}

Setting::Trait Setting::trait_of(const RunRecord& run) const {
  if (own_trait != nullptr) return own_trait(run);
  const std::string value = text_in(run.settings);
  if (!is_always_captioned && has_default(run.settings)) return {value, ""};
  std::string shown = kind == Kind::File ? std::filesystem::path(value).filename().string() : value;
  // Standing alone, a choice goes by its title.
  if (const Names names = choices(); caption == "{}" && !names.empty())
    shown = titles.at(std::find(names.begin(), names.end(), value) - names.begin());
  return {value, caption.empty() ? fmt::format("{} {}", lower_case(label), shown)
                                 : fmt::format(fmt::runtime(caption), shown)};
}

}  // namespace mantissa
