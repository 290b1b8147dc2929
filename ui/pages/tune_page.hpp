// Auto-tune: what to look for, its trials, and its choice.
#pragma once

#include "ui/pages/chart_page.hpp"

class QDoubleSpinBox;
class QLabel;
class QPushButton;
class QSpinBox;

namespace mantissa::ui {

class TunePage final : public ChartPage {
  Q_OBJECT

 public:
  explicit TunePage(ViewState& state);

  TuneOptions tune_options() const;
  /// With the page's length of a trial, and its offers.
  Experiment trials_of(Experiment experiment) const;

 Q_SIGNALS:

  void use_requested(const mantissa::Recipe& recipe);
  void export_code_requested();

 private:
  QWidget* make_controls();
  void update_controls() override;

  QComboBox* goal_ = nullptr;
  QComboBox* offers_ = nullptr;
  QDoubleSpinBox* tolerance_;
  QSpinBox* steps_;
  QWidget* ending_;
  QPushButton* use_;
  QPushButton* export_code_;
  QLabel* conclusion_;
};

}  // namespace mantissa::ui
