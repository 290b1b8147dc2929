// Inside the selected run: its model or its heat map, and one layer's tensor against its format.
#pragma once

#include "ui/pages/chart_page.hpp"

class QLabel;
class QPushButton;

namespace mantissa::ui {

class ModelCard;
class ScaleSlider;

class LayersPage final : public ChartPage {
 public:
  explicit LayersPage(ViewState& state);

  void show_heat_map(bool shows_map);

 private:
  QWidget* make_controls();
  void choose_cell(QPointF point);
  void raise_layer();
  void follow_layer(const RunRecord* run, const Probe* probe);
  ChartOptions options() const override;
  void update_controls() override;

  ModelCard* model_;
  ScaleSlider* scale_;
  QComboBox* map_ = nullptr;
  QComboBox* seed_ = nullptr;
  QComboBox* tensor_ = nullptr;
  QComboBox* layers_ = nullptr;
  QLabel* about_;
  QPushButton* raise_;
  int layer_ = 0;  ///< Among those that are probed.
  Index step_ = 0;
  bool shows_map_ = false;
};

}  // namespace mantissa::ui
