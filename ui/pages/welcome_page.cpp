#include "ui/pages/welcome_page.hpp"

#include <QFileInfo>
#include <QLabel>
#include <QVBoxLayout>

#include "ui/controls/card.hpp"
#include "ui/controls/flow_layout.hpp"
#include "ui/controls/plain_text.hpp"
#include "ui/controls/preferences.hpp"

namespace mantissa::ui {

WelcomePage::WelcomePage()
    : recent_heading_(styled_label("", Type::Heading, "Recent experiments")), recent_(new QWidget) {
  auto* ways = new FlowLayout(nullptr, 24);
  const auto add_way = [&](Tile* tile, const auto& act) {
    ways->addWidget(tile);
    connect(tile, &Tile::clicked, this, act);
  };
  add_way(new Tile("welcome_start", "play", "Compare precisions",
                   "Train the model of the set-up once in each ticked precision, and watch the "
                   "runs side by side."),
          &WelcomePage::start_requested);
  add_way(
      new Tile(
          "welcome_model", "folder", "Open a PyTorch model",
          "Choose a .pt2 file from torch.export.save, or drop it on the window with your data."),
      &WelcomePage::model_requested);
  add_way(new Tile("welcome_sweep", "search", "Sweep a setting",
                   "Train each batch size, resolution or learning rate over several seeds, for a "
                   "figure or a table."),
          [this] { Q_EMIT page_requested("sweep"); });
  add_way(new Tile("welcome_tune", "check", "Find the cheapest recipe",
                   "Auto-tune tries short runs, keeps the cheapest that matches FP32, and exports "
                   "it as code."),
          [this] { Q_EMIT page_requested("auto-tune"); });
  add_way(new Tile("welcome_plan", "plan", "Will it fit?",
                   "Find the largest batch and the likely speed on a GPU, without training."),
          [this] { Q_EMIT page_requested("planner"); });
  add_way(
      new Tile("welcome_lessons", "learn", "Take a lesson",
               "See why mixed precision needs a loss scale and master weights, from real runs."),
      [this] { Q_EMIT page_requested("lessons"); });
  new FlowLayout(recent_, 24);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(wide_gap, wide_gap, wide_gap, 0);
  column->addWidget(styled_label("", Type::Title, "How few bits does your model need?"));
  column->addWidget(muted_label("", Type::Body,
                                "Mantissa trains it in several precisions, and shows what each "
                                "does to the loss, the memory and the speed."));
  column->addSpacing(usual_gap);
  column->addLayout(ways);
  column->addSpacing(wide_gap);
  column->addWidget(recent_heading_);
  column->addWidget(recent_);
  column->addStretch();
}

void WelcomePage::showEvent(QShowEvent* /*event*/) {
  qDeleteAll(recent_->findChildren<QWidget*>(Qt::FindDirectChildrenOnly));
  for (const Recent& recent : recent_experiments()) {
    const QFileInfo file(recent.path);
    if (!file.exists()) continue;
    const QString date = file.lastModified().date().toString(Qt::ISODate);
    auto* tile = new Tile("recent_experiment", "", recent.name,
                          recent.result.isEmpty() ? date : date + " · " + recent.result);
    tile->setToolTip(as_tooltip(recent.path));
    recent_->layout()->addWidget(tile);
    connect(
        tile, &Tile::clicked, this, [this, path = recent.path] { Q_EMIT open_requested(path); },
        Qt::QueuedConnection);
  }
  recent_heading_->setVisible(recent_->layout()->count() > 0);
}

}  // namespace mantissa::ui
