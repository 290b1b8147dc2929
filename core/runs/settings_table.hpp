// One row for each setting. Files, options, the window's form, run labels, the command that repeats
// a run and the manual's table all read these rows, and know no setting by name.
#pragma once

#include <limits>
#include <span>
#include <variant>

#include "core/runs/settings.hpp"

namespace mantissa {

struct RunRecord;

struct Setting {
  using Member =
      std::variant<Index Settings::*, double Settings::*, bool Settings::*, std::string Settings::*,
                   TargetKind Settings::*, HeaderRow Settings::*, MissingCells Settings::*,
                   OptimizerKind Settings::*, PixelRange Settings::*,
                   std::optional<Rounding> Settings::*, std::optional<LossScale> Settings::*,
                   std::optional<double> Settings::*, std::optional<LossKind> Settings::*,
                   AttentionKind Settings::*, Decay Settings::*, Schedule Settings::*,
                   Recompute Settings::*, CpuBf16 Settings::*>;
  using Swept = std::variant<std::monostate, std::vector<Index> Grid::*,
                             std::vector<double> Grid::*, std::vector<std::string> Grid::*>;

  enum class Group : std::uint8_t { Model, Training, Input, Device };
  /// The part of the window's set-up that has it.
  enum class Section : std::uint8_t { Model, Data, Optimizer, Precisions, Device };

  /// What the member's type does not say. An `Internal` one is kept in files, but is no option.
  enum class Kind : std::uint8_t { Plain, Bytes, File, Folder, Internal };

  /// What it means for two runs to differ in it.
  enum class Effect : std::uint8_t {
    Results,     ///< They are not compared, and not averaged.
    Comparable,  ///< One may be the other's FP32 baseline, but they are not averaged.
    Seed,        ///< They are repeats, and are averaged.
    None
  };

  /// Both ends are allowed, and so is the member's default, which may stand for "not set".
  struct Limits {
    double min = 0;
    double max = std::numeric_limits<double>::max();
    std::string_view text;  ///< What to use, in words. Whole numbers rarely need it.
  };

  /// What a run has for it: `value` is compared, and `text` is shown unless it is empty.
  struct Trait {
    std::string value, text;
  };

  std::string_view key;  ///< In files.
  Member member;         ///< Its initial value is the default.
  std::string_view label;
  Group group;
  Section section = Section::Optimizer;
  std::string_view help;     ///< For `--help` and the manual.
  std::string_view details;  ///< What its tooltip adds.
  std::string_view unset;    ///< What its control says while it has its default.
  Limits limits;
  Kind kind = Kind::Plain;
  std::string_view option;      ///< If that is not the key with hyphens.
  std::string_view value_name;  ///< In the help, if the type does not give one.
  std::vector<std::pair<std::string_view, Index>> words;  ///< That stand for numbers.
  std::vector<std::string_view> titles;                   ///< Of its choices, in the window.
  std::optional<OptimizerKind> optimizer;  ///< The only kind that has it. AdamW is an Adam.
  Swept swept;
  Effect effect = Effect::Results;
  /// A pattern for labels and captions, which show it unless it has its default. By default, the
  /// label and the value.
  std::string_view caption;
  bool is_always_captioned = false;
  Trait (*own_trait)(const RunRecord&) = nullptr;
  bool is_advanced = true;  ///< The window folds it away. It gives any other a place of its own.

  template <class T>
  bool is() const {
    return std::holds_alternative<T Settings::*>(member);
  }
  bool is_real() const { return is<double>() || is<std::optional<double>>(); }
  bool suits(OptimizerKind chosen) const {
    return !optimizer || is_adam(*optimizer) == is_adam(chosen);
  }
  /// As in `--weight-decay`.
  std::string option_name() const;
  /// As in `X` or `adam|sgd`. Empty for a flag, which gives the opposite of the default.
  std::string value_text() const;
  /// The names that it takes, if it is an enumeration.
  Names choices() const;

  bool has_default(const Settings& settings) const;
  void reset(Settings& settings) const;
  /// As its option takes it.
  std::string text_in(const Settings& settings) const;
  /// Throws `InputError`, which begins with `called`.
  void parse(std::string_view text, Settings& settings, std::string_view called) const;
  /// Throws `InputError` if it is outside its limits, or is another optimizer's.
  void check(const Settings& settings) const;
  Trait trait_of(const RunRecord& run) const;
};

/// In the order of captions.
std::span<const Setting> all_settings();

/// There must be one with that key.
const Setting& setting_named(std::string_view key);

}  // namespace mantissa
