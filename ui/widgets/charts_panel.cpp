#include "ui/widgets/charts_panel.hpp"

#include <QAction>
#include <QCheckBox>
#include <QComboBox>
#include <QEvent>
#include <QGridLayout>

#include "ui/charts/chart_view.hpp"
#include "ui/session/session.hpp"
#include "ui/widgets/plain_text.hpp"

namespace mantissa::ui {

ChartsPanel::ChartsPanel(Session& session, QWidget* parent) : QWidget(parent), session_(session) {
  auto* grid = new QGridLayout(this);
  grid->setContentsMargins(0, 6, 0, 0);
  const auto add_column = [&](ChartKind kind, int stretch) -> QBoxLayout& {
    const auto column = static_cast<int>(kind);
    auto* controls = new QHBoxLayout;
    grid->addLayout(controls, 0, column);
    grid->addWidget(views_.at(column) = make_view(kind), 1, column);
    grid->setColumnStretch(column, stretch);
    return *controls;
  };

  QBoxLayout& loss = add_column(ChartKind::Loss, 4);
  loss_view_ = add_choice(
      loss, "loss_view", {"Loss", "Difference from FP32", "Loss scale", "Gradient norm"},
      "Runs share their weights and batches, so the difference from FP32 is the work of precision "
      "alone. A dynamic loss scale halves at every overflow.");
  raw_ = add_toggle(loss, "Raw", true, "Show every step's own value.");
  smoothed_ = add_toggle(loss, "Smooth", true, "Show a moving average.");
  logarithmic_ = add_toggle(loss, "Log", false, "A logarithmic axis shows small values and large.");
  // One of the two is always on.
  for (QCheckBox* box : {raw_, smoothed_}) {
    connect(box, &QCheckBox::toggled, this, [=, this](bool checked) {
      if (!checked) (box == raw_ ? smoothed_ : raw_)->setChecked(true);
    });
  }
  memory_view_ = add_choice(
      add_column(ChartKind::Memory, 3), "memory_view",
      {"By purpose", "Across one step", "Across one step, by purpose"},
      "Activations pile up in the forward pass and are freed in the backward pass. The last view "
      "shows the run that is selected in the table.");
  speed_view_ =
      add_choice(add_column(ChartKind::Speed, 3), "speed_view", {"Mean", "Step by step"},
                 "The mean leaves out the first three steps, and includes the wait for input.");

  refresh_timer_.setSingleShot(true);
  connect(&refresh_timer_, &QTimer::timeout, this, &ChartsPanel::refresh);
  connect(&session, &Session::changed, this, &ChartsPanel::schedule_refresh);
  connect(&session, &Session::rearranged, this, [this] {
    stacked_run_ = no_run;
    refresh_cost_ms_ = 0;
    reset_zoom();
  });
  refresh();
}

QComboBox* ChartsPanel::add_choice(QBoxLayout& row, const QString& name, const QStringList& titles,
                                   const QString& tooltip) const {
  auto* box = new QComboBox;
  box->setObjectName(name);
  box->addItems(titles);
  box->setToolTip(as_tooltip(tooltip));
  box->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  row.addWidget(box, 1);
  connect(box, &QComboBox::currentIndexChanged, this, &ChartsPanel::refresh);
  return box;
}

QCheckBox* ChartsPanel::add_toggle(QBoxLayout& row, const QString& text, bool checked,
                                   const QString& tooltip) const {
  auto* box = new QCheckBox(text);
  box->setObjectName(text.toLower());
  box->setChecked(checked);
  box->setToolTip(tooltip);
  row.addWidget(box);
  connect(box, &QCheckBox::toggled, this, &ChartsPanel::refresh);
  return box;
}

ChartView* ChartsPanel::make_view(ChartKind kind) {
  auto* view = new ChartView;
  view->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Expanding);
  view->setContextMenuPolicy(Qt::ActionsContextMenu);
  const auto add_action = [&](const QString& text, const auto& act) {
    auto* action = new QAction(text, view);
    connect(action, &QAction::triggered, this, act);
    view->addAction(action);
  };
  add_action("Export this chart…", [=, this] { Q_EMIT export_requested(kind); });
  add_action("Copy this chart", [=, this] { Q_EMIT copy_requested(kind); });
  add_action("Reset zoom", [=] { view->reset_zoom(); });
  connect(view, &ChartView::legend_clicked, this, [this](int run) {
    if (run < session_.runs().size()) session_.set_hidden(run, !session_.runs().is_hidden(run));
    refresh();
  });
  return view;
}

ChartOptions ChartsPanel::options() const {
  return {.loss = static_cast<LossView>(loss_view_->currentIndex()),
          .raw = raw_->isChecked(),
          .smoothed = smoothed_->isChecked(),
          .logarithmic = logarithmic_->isChecked(),
          .memory = static_cast<MemoryView>(memory_view_->currentIndex()),
          .stacked_run = stacked_run_,
          .speed = static_cast<SpeedView>(speed_view_->currentIndex())};
}

ExportRequest ChartsPanel::as_shown() const {
  ExportRequest request{.options = options()};
  for (std::size_t chart = 0; chart < views_.size(); ++chart) {
    request.zooms.at(chart) = views_.at(chart)->zoom();
  }
  return request;
}

void ChartsPanel::set_stacked_run(int run) {
  stacked_run_ = run;
  schedule_refresh();
}

void ChartsPanel::reset_zoom() {
  for (ChartView* view : views_) view->reset_zoom();
}

void ChartsPanel::changeEvent(QEvent* event) {
  if (event->type() == QEvent::PaletteChange) schedule_refresh();
  QWidget::changeEvent(event);
}

// Drawing takes a core from the training that is being timed, so it gets a tenth of the time.
void ChartsPanel::schedule_refresh() {
  if (refresh_timer_.isActive()) return;
  const bool training = session_.activity() == Activity::Training;
  const qint64 wait = std::min<qint64>(10 * refresh_cost_ms_, 1000) - since_refresh_.elapsed();
  refresh_timer_.start(training ? static_cast<int>(std::max<qint64>(0, wait)) : 0);
}

void ChartsPanel::refresh() {
  refresh_timer_.stop();
  since_refresh_.start();
  const ChartOptions chosen = options();
  for (QCheckBox* box : {raw_, smoothed_, logarithmic_}) {
    box->setEnabled(chosen.loss != LossView::Scale);
  }
  const Theme theme = Theme::of(palette());
  for (const ChartKind kind : all_charts) {
    ChartSpec spec = chart_of(kind, session_.runs(), chosen, theme);
    ChartView& view = *views_.at(static_cast<std::size_t>(kind));
    view.setObjectName(spec.key);
    view.show_chart(std::move(spec), theme);
  }
  // Painting follows, and takes about twice as long.
  refresh_cost_ms_ = 3 * since_refresh_.elapsed();
}

}  // namespace mantissa::ui
