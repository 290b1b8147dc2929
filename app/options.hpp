// The only user of CLI11. Values are read here, since it takes `010` for octal and follows the
// locale's decimal mark.
#pragma once

#include <functional>
#include <memory>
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

  explicit Options(CLI::App& app) : app_(app) {}

  /// At most one is chosen.
  Options command(const std::string& name, const std::string& help);
  /// One that keeps its arguments as they are, so that -inf is a value and not an option.
  Options verbatim_command(const std::string& name, const std::string& help,
                           const std::string& footer);

  // Once the command line has been parsed:
  bool was_chosen() const;
  bool was_given(const std::string& name) const;
  std::vector<std::string> verbatim_arguments() const;
  /// The options of these groups that were given, as they could be given again.
  std::vector<std::string> given_in(std::initializer_list<std::string_view> groups) const;

  void group(std::string name) { group_ = std::move(name); }

  void add(const std::string& name, const std::string& value, const std::string& help,
           const Store& store);
  /// One that may be given several times.
  void add_each(const std::string& name, const std::string& value, const std::string& help,
                const Store& store);
  void require(const std::string& name);
  void exclude(const std::string& name, const std::string& other);

  template <class Text>
  void text(const std::string& name, const std::string& value, Text& target,
            const std::string& help) {
    add(name, value, help, [&target](const std::string& given) { target = given; });
  }

  void integer(const std::string& name, Index& target, Index min, const std::string& help);
  /// Zero or more.
  void number(const std::string& name, double& target, const std::string& help);
  void size(const std::string& name, Index& target, const std::string& help);

  /// `choices` are separated by bars. `store` gets the word and its place among them.
  void choice(const std::string& name, const std::string& choices, const std::string& help,
              const std::function<void(const std::string&, std::size_t)>& store);
  /// For an enumeration, or an optional one, whose values are in the order of the `choices`.
  template <class Enum, class Target>
  void choice_of(const std::string& name, const std::string& choices, Target& target,
                 const std::string& help) {
    choice(name, choices, help, [&target](const std::string& /*word*/, std::size_t place) {
      target = static_cast<Enum>(place);
    });
  }

  void add_flag(const std::string& name, const std::string& help, const std::function<void()>& set);
  template <class Value>
  void flag(const std::string& name, Value& target, Value value, const std::string& help) {
    add_flag(name, help, [&target, value] { target = value; });
  }

  static Index integer_in(std::string_view name, std::string_view given, Index least);
  [[noreturn]] static void reject(std::string_view name, std::string_view given,
                                  std::string_view wanted);

 private:
  CLI::App& app_;
  std::string group_ = "Options";
};

/// A program's whole command line.
class CommandLine {
 public:
  CommandLine(const std::string& program, const std::string& description);
  ~CommandLine();
  CommandLine(const CommandLine&) = delete;
  CommandLine& operator=(const CommandLine&) = delete;

  Options options() { return Options(*app_); }

  /// False if it only asked for help or the version, which has been printed. Throws `InputError`.
  bool parse(int argc, char** argv);

 private:
  std::unique_ptr<CLI::App> app_;
};

/// `--help` or `--version` has been answered.
struct Answered {};

}  // namespace mantissa
