// Inside one run: a heat map by layer and step, and one tensor against its format's range.
#pragma once

#include "ui/widgets/chart_page.hpp"

class QLabel;
class QSlider;

namespace mantissa::ui {

class NumericsPage final : public ChartPage {
 public:
  explicit NumericsPage(Session& session);

  void show_run(int run);

 private:
  QLayout* make_scale_row();
  void choose_cell(QPointF point);
  ChartOptions options() const override;
  void update_controls() override;

  QComboBox* run_;
  QComboBox* map_;
  QComboBox* layer_;
  QComboBox* tensor_;
  QSlider* scale_ = nullptr;
  QLabel* scale_text_ = nullptr;
  QWidget* back_ = nullptr;
  int chosen_run_ = no_run;
  Index step_ = 0;
  std::optional<int> tried_exponent_;
};

}  // namespace mantissa::ui
