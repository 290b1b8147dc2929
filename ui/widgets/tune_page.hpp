// Auto-tune: what to look for, its trials, and its choice.
#pragma once

#include "ui/widgets/chart_page.hpp"

class QDoubleSpinBox;
class QLabel;
class QPushButton;
class QSpinBox;

namespace mantissa::ui {

class TunePage final : public ChartPage {
  Q_OBJECT

 public:
  explicit TunePage(Session& session);

  TuneOptions tune_options() const;
  /// With the page's length of a trial, and its offers.
  Experiment trials_of(Experiment experiment) const;

 Q_SIGNALS:
  void start_requested();
  void use_requested(const mantissa::Recipe& recipe);
  void export_code_requested();

 private:
  QLayout* make_controls();
  void update_controls() override;

  QComboBox* goal_ = nullptr;
  QComboBox* offers_ = nullptr;
  QDoubleSpinBox* tolerance_;
  QSpinBox* steps_;
  QPushButton* start_;
  QPushButton* use_;
  QPushButton* export_code_;
  QLabel* conclusion_;
};

}  // namespace mantissa::ui
