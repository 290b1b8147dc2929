// One group of the set-up: the settings that most comparisons choose, and the rest folded away.
#pragma once

#include "ui/controls/form.hpp"

class QToolButton;
class QVBoxLayout;

namespace mantissa::ui {

class GpuBox;

class SetupGroup final : public QWidget {
 public:
  /// It fills `more` with the section's advanced settings.
  SetupGroup(Setting::Section section, const QString& title);

  Form& main() { return *main_; }
  Form& more() { return *more_; }
  /// Between the two.
  void add_widget(QWidget* widget);

  bool is_unfolded() const;
  void set_unfolded(bool unfolded);
  /// Its button says how many of the folded settings differ from their defaults.
  void count_changes(const Settings& settings);

 private:
  void add_pipeline_row(const Setting& setting);
  void add_gpu_row(const Setting& setting);

  Setting::Section section_;
  Form* main_;
  Form* more_;
  QToolButton* unfold_;
  QVBoxLayout* column_;
};

}  // namespace mantissa::ui
