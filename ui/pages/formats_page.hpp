// The formats as a picture: one number's bits in each, and their ranges under a run's gradients.
#pragma once

#include "ui/pages/chart_page.hpp"

class QLabel;
class QLineEdit;
class QSpinBox;

namespace mantissa::ui {

class BitsView;

class FormatsPage final : public ChartPage {
 public:
  explicit FormatsPage(ViewState& state, const QString& prefix = {});

 private:
  QLayout* make_input_row();
  void read_number();
  void explain();
  ChartOptions options() const override { return {.run = state().selected()}; }

  double value_ = 0;
  QLineEdit* number_;
  QSpinBox* exponent_bits_;
  QSpinBox* mantissa_bits_;
  BitsView* bits_;
  QLabel* explanation_;
};

}  // namespace mantissa::ui
