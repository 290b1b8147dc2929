// The chart of quality along the way.
#pragma once

#include "ui/widgets/chart_page.hpp"

namespace mantissa::ui {

class QualityPage final : public ChartPage {
 public:
  explicit QualityPage(Session& session);

 private:
  ChartOptions options() const override;
  void update_controls() override;

  QComboBox* score_;
};

}  // namespace mantissa::ui
