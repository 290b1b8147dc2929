#include "ui/widgets/chart_page.hpp"

#include <QAction>
#include <QBoxLayout>
#include <QComboBox>
#include <QEvent>

#include "ui/charts/chart_view.hpp"
#include "ui/session/qt_text.hpp"
#include "ui/session/session.hpp"
#include "ui/widgets/plain_text.hpp"

namespace mantissa::ui {

ChartPage::ChartPage(Session& session) : session_(session) {
  since_refresh_.start();
  refresh_timer_.setSingleShot(true);
  connect(&refresh_timer_, &QTimer::timeout, this, &ChartPage::refresh);
  catch_up_timer_.setSingleShot(true);
  connect(&catch_up_timer_, &QTimer::timeout, this, &ChartPage::catch_up);
  connect(&session, &Session::changed, this, &ChartPage::schedule_refresh);
  connect(&session, &Session::activity_changed, this, &ChartPage::schedule_refresh);
  connect(&session, &Session::rearranged, this, [this] {
    refresh_cost_ms_ = 0;
    cache_.clear();
    reset_zoom();
  });
}

QComboBox* ChartPage::add_choice(QBoxLayout& row, const QString& name, const QStringList& titles,
                                 const QString& tooltip) const {
  auto* box = new QComboBox;
  box->setObjectName(name);
  box->addItems(titles);
  box->setToolTip(as_tooltip(tooltip));
  box->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  row.addWidget(box, 1);
  connect(box, &QComboBox::currentIndexChanged, this, &ChartPage::refresh);
  return box;
}

ChartView* ChartPage::make_view(ChartId kind) {
  ChartView* view = views_[kind] = new ChartView;
  view->setObjectName(to_qt(kind->key));
  view->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Expanding);
  view->setContextMenuPolicy(Qt::ActionsContextMenu);
  const auto add_action = [&](const QString& text, const auto& act) {
    auto* action = new QAction(text, view);
    connect(action, &QAction::triggered, this, act);
    view->addAction(action);
  };
  const auto alone = [=, this] {
    ExportRequest request = as_shown();
    request.charts = {kind};
    return request;
  };
  add_action("Export this chart…", [=, this] { Q_EMIT export_requested(alone()); });
  add_action("Copy this chart", [=, this] { Q_EMIT copy_requested(alone()); });
  add_action("Reset zoom", [=] { view->reset_zoom(); });
  connect(view, &ChartView::legend_clicked, this, [this](int run) {
    if (run < session_.runs().size()) session_.set_hidden(run, !session_.runs().is_hidden(run));
    refresh();
  });
  return view;
}

ExportRequest ChartPage::as_shown() const {
  ExportRequest request{{}, options()};
  for (const auto& [kind, view] : views_) {
    if (view->isVisibleTo(this)) request.charts.push_back(kind);
    request.zooms.at(kind.row()) = view->zoom();
  }
  if (request.charts.empty()) request.charts = {views_.begin()->first};
  return request;
}

void ChartPage::reset_zoom() {
  for (const auto& [kind, view] : views_) view->reset_zoom();
}

void ChartPage::changeEvent(QEvent* event) {
  if (event->type() == QEvent::PaletteChange) schedule_refresh();
  QWidget::changeEvent(event);
}

void ChartPage::showEvent(QShowEvent* event) {
  refresh();
  QWidget::showEvent(event);
}

// Drawing takes a core from the training that is being timed, so it gets a tenth of the time.
void ChartPage::schedule_refresh() {
  if (!isVisible()) return;
  if (session_.activity() != Activity::Training) {
    refresh_timer_.start(0);
    return;
  }
  const qint64 wait = std::min<qint64>(10 * refresh_cost_ms_, 1000) - since_refresh_.elapsed();
  if (!refresh_timer_.isActive()) refresh_timer_.start(static_cast<int>(std::max<qint64>(0, wait)));
}

void ChartPage::refresh() {
  constexpr Index values_a_frame = 50'000;
  refresh_timer_.stop();
  catch_up_timer_.stop();
  since_refresh_.start();
  update_controls();
  const ChartOptions chosen = options();
  const Theme theme = Theme::of(palette());
  cache_.begin_frame(values_a_frame);
  for (const auto& [kind, view] : views_)
    view->show_chart(chart_of(kind, session_.runs(), chosen, theme, &cache_), theme);
  if (cache_.is_behind()) catch_up_timer_.start(20);
  // Painting follows, and takes about twice as long.
  refresh_cost_ms_ = 3 * since_refresh_.elapsed();
}

// A long history is taken in between frames and in parts, so that the window goes on answering.
void ChartPage::catch_up() {
  constexpr Index values_a_part = 300'000;
  constexpr qint64 max_ms_undrawn = 300;
  if (!isVisible()) return;
  cache_.begin_frame(values_a_part);
  for (const auto& [kind, view] : views_)
    chart_of(kind, session_.runs(), options(), Theme::of(palette()), &cache_);
  if (cache_.is_behind() && since_refresh_.elapsed() < max_ms_undrawn) {
    catch_up_timer_.start(1);
  } else {
    schedule_refresh();
  }
}

}  // namespace mantissa::ui
