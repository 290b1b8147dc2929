// The result cards, and the three live charts side by side.
#pragma once

#include "ui/pages/chart_page.hpp"

namespace mantissa::ui {

class ResultCards;
class Segmented;

class ComparePage final : public ChartPage {
  Q_OBJECT

 public:
  explicit ComparePage(ViewState& state);

 Q_SIGNALS:
  void gpu_chosen(const std::string& name);

 private:
  void add_speed_controls();
  void list_gpus(QMenu& menu);
  SpeedView speed_view() const;
  ChartOptions options() const override;
  void update_controls() override;

  ResultCards* results_;
  QActionGroup* loss_view_;
  QActionGroup* smoothing_;
  QAction* logarithmic_;
  QActionGroup* memory_view_;
  QActionGroup* speed_view_ = nullptr;
  Segmented* where_;
  std::optional<SpeedView> chosen_speed_;  ///< Until there is one, it follows from the runs.
};

}  // namespace mantissa::ui
