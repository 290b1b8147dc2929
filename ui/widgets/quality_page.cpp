#include "ui/widgets/quality_page.hpp"

#include <QBoxLayout>
#include <QComboBox>

#include "ui/charts/chart_view.hpp"
#include "ui/session/session.hpp"

namespace mantissa::ui {

QualityPage::QualityPage(Session& session) : ChartPage(session) {
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(0, 6, 0, 0);
  score_ = add_choice(*column, "gan_score",
                      {"Fréchet score on random filters", "Sliced Wasserstein distance on pixels"},
                      "Both compare a GAN's images with real ones. The second is harder on a GAN "
                      "that repeats itself.");
  column->addWidget(make_view("quality"), 1);
}

ChartOptions QualityPage::options() const {
  return {.sliced_score = score_->currentIndex() == 1};
}

void QualityPage::update_controls() {
  score_->setVisible(session().runs().has_samples());
}

}  // namespace mantissa::ui
