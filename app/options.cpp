#include "app/options.hpp"

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace mantissa {
namespace {

constexpr std::size_t help_columns = 70;

}  // namespace

Options Options::command(const std::string& name, const std::string& help) {
  app_.require_subcommand(0, 1);
  return Options(*app_.add_subcommand(name, help));
}

Options Options::verbatim_command(const std::string& name, const std::string& help,
                                  const std::string& footer) {
  return Options(*command(name, help).app_.prefix_command()->footer(footer));
}

bool Options::was_chosen() const {
  return app_.parsed();
}

bool Options::was_given(const std::string& name) const {
  return app_.count(name) > 0;
}

std::vector<std::string> Options::verbatim_arguments() const {
  return app_.remaining();
}

std::vector<std::string> Options::given_in(std::initializer_list<std::string_view> groups) const {
  std::vector<std::string> words;
  for (const CLI::Option* option : app_.parse_order()) {
    if (!option->nonpositional() || std::ranges::count(groups, option->get_group()) == 0) continue;
    const bool is_flag = option->get_expected_max() == 0;
    words.push_back(option->get_name() + (is_flag ? "" : "=" + option->results().back()));
  }
  return words;
}

void Options::add(const std::string& name, const std::string& value, const std::string& help,
                  const Store& store) {
  app_.add_option_function<std::string>(name, store, wrapped(help, help_columns))
      ->type_name(value)
      ->group(group_)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
}

void Options::add_each(const std::string& name, const std::string& value, const std::string& help,
                       const Store& store) {
  add(name, value, help, store);
  app_.get_option(name)->trigger_on_parse();
}

void Options::require(const std::string& name) {
  app_.get_option(name)->required();
}

void Options::exclude(const std::string& name, const std::string& other) {
  app_.get_option(name)->excludes(app_.get_option(other));
}

void Options::integer(const std::string& name, Index& target, Index min, const std::string& help) {
  add(name, "N", help,
      [=, &target](const std::string& given) { target = integer_in(name, given, min); });
}

void Options::number(const std::string& name, double& target, const std::string& help) {
  add(name, "X", help, [=, &target](const std::string& given) {
    target = parse_double(given).value_or(-1);
    if (std::isnan(target) || target < 0)
      reject(name, given, "a positive number with a decimal point, like 0.001 or 1e-3");
  });
}

void Options::size(const std::string& name, Index& target, const std::string& help) {
  add(name, "SIZE", help, [=, &target](const std::string& given) {
    target = parse_bytes(given).value_or(0);
    if (target == 0) reject(name, given, "a size such as 512MiB, 11GiB or 11GB");
  });
}

void Options::choice(const std::string& name, const std::string& choices, const std::string& help,
                     const std::function<void(const std::string&, std::size_t)>& store) {
  add(name, choices, help, [=](const std::string& given) {
    const std::string word = lower_case(given);
    const auto known = split(choices, '|');
    const auto found = std::find(known.begin(), known.end(), word);
    if (found == known.end()) reject(name, given, choices);
    store(word, found - known.begin());
  });
}

Index Options::integer_in(std::string_view name, std::string_view given, Index least) {
  const Index value = parse_integer(given).value_or(least - 1);
  if (value < least) reject(name, given, fmt::format("a whole number from {}", least));
  return value;
}

void Options::reject(std::string_view name, std::string_view given, std::string_view wanted) {
  throw InputError(fmt::format("{} cannot be \"{}\". Use {}.", name, given, wanted));
}

void Options::add_flag(const std::string& name, const std::string& help,
                       const std::function<void()>& set) {
  app_.add_flag_callback(name, set, wrapped(help, help_columns))->group(group_);
}

CommandLine::CommandLine(const std::string& program, const std::string& description)
    : app_(std::make_unique<CLI::App>(description, program)) {}

CommandLine::~CommandLine() = default;

bool CommandLine::parse(int argc, char** argv) {
  app_->set_version_flag("--version", "Mantissa " MANTISSA_VERSION);
  try {
    app_->parse(argc, argv);
    return true;
  } catch (const CLI::Success& request) {
    app_->exit(request);
    return false;
  } catch (const CLI::ParseError& error) {
    std::string command = app_->get_name();
    for (const CLI::App* chosen : app_->get_subcommands()) command += " " + chosen->get_name();
    throw InputError(fmt::format("{}. See {} --help.", error.what(), command));
  }
}

}  // namespace mantissa
