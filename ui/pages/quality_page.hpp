// The chart of quality along the way.
#pragma once

#include "ui/pages/chart_page.hpp"

namespace mantissa::ui {

class QualityPage final : public ChartPage {
 public:
  explicit QualityPage(ViewState& state);

 private:
  ChartOptions options() const override;
  void update_controls() override;

  QActionGroup* score_;
};

}  // namespace mantissa::ui
