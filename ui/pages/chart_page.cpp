#include "ui/pages/chart_page.hpp"

#include <QComboBox>
#include <QLayout>
#include <QResizeEvent>

#include "ui/controls/plain_text.hpp"

namespace mantissa::ui {
namespace {

constexpr double narrow_ems = 55;

AxisRange range_of(const std::optional<Interval>& zoom, Scale scale) {
  if (!zoom) return {};
  const double low = from_axis(scale, zoom->low);
  const double high = from_axis(scale, zoom->high);
  // A drag is not exact to more than a thousandth of what it spans.
  const double span = scale == Scale::Linear ? high - low : std::min(low, high - low);
  const double unit = std::pow(10, std::floor(std::log10(span)) - 2);
  return {std::round(low / unit) * unit, std::round(high / unit) * unit};
}

}  // namespace

ChartPage::ChartPage(ViewState& state, QString prefix) : state_(state), prefix_(std::move(prefix)) {
  since_refresh_.start();
  for (const auto& [timer, work] : {std::pair(&refresh_timer_, &ChartPage::refresh),
                                    {&draw_timer_, &ChartPage::draw_next},
                                    {&catch_up_timer_, &ChartPage::catch_up}}) {
    timer->setSingleShot(true);
    connect(timer, &QTimer::timeout, this, work);
  }
  connect(&session(), &Session::changed, this, &ChartPage::schedule_refresh);
  connect(&session(), &Session::activity_changed, this, &ChartPage::schedule_refresh);
  connect(&state, &ViewState::gpu_changed, this, &ChartPage::schedule_refresh);
  connect(&session(), &Session::rearranged, this, [this] {
    if (runs().size() <= ChartOptions{}.max_lines) refresh_cost_ms_ = 0;
    cache_.clear();
    if (runs().size() == 0 || session().activity() == Activity::Idle) reset_zoom();
  });
}

QComboBox* ChartPage::add_choice(QLayout& row, const QString& name, const QString& accessible_name,
                                 const QStringList& titles, const QString& tooltip) const {
  auto* box = new QComboBox;
  box->setObjectName(name);
  box->setAccessibleName(accessible_name);
  box->addItems(titles);
  box->setToolTip(as_tooltip(tooltip));
  box->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  row.addWidget(box);
  connect(box, &QComboBox::currentIndexChanged, this, &ChartPage::refresh);
  return box;
}

ChartCard* ChartPage::card(ChartId kind) {
  ChartCard*& own = cards_[kind];
  if (own != nullptr) return own;
  ChartCard* made = own = new ChartCard(prefix_ + to_qt(kind->key), state_.steps());
  made->setParent(this);
  offer(made);
  connect(made, &ChartCard::export_requested, this,
          [=, this] { Q_EMIT export_requested(request_for({kind})); });
  connect(made, &ChartCard::copy_requested, this,
          [=, this] { Q_EMIT copy_requested(request_for({kind})); });
  connect(made, &ChartCard::options_changed, this, &ChartPage::refresh);
  connect(made, &ChartCard::maximise_requested, this, [=, this] {
    maximise(maximised_ == made ? nullptr : made);
    refresh();
  });
  return made;
}

void ChartPage::offer(QWidget* part, bool is_offered) {
  offered_[part] = is_offered;
  if (part == maximised_ && !is_offered) {
    maximise(nullptr);
  } else {
    part->setVisible(is_offered && (maximised_ == nullptr || part == maximised_));
  }
}

void ChartPage::offer_only(const std::vector<ChartId>& kinds) {
  for (const auto& [kind, each] : cards_) offer(each, std::ranges::count(kinds, kind) > 0);
}

void ChartPage::maximise(ChartCard* chosen) {
  maximised_ = chosen;
  for (const auto& [part, is_offered] : offered_)
    part->setVisible(is_offered && (chosen == nullptr || part == chosen));
  for (const auto& [kind, each] : cards_) each->show_maximised(chosen != nullptr && each == chosen);
}

std::vector<ChartId> ChartPage::shown_charts() const {
  std::vector<ChartId> kinds;
  for (const auto& [kind, each] : cards_) {
    if (each->isVisibleTo(this)) kinds.push_back(kind);
  }
  return kinds;
}

ExportRequest ChartPage::request_for(std::vector<ChartId> kinds) const {
  if (kinds.empty()) return {};
  const ChartView& first = cards_.at(kinds.front())->view();
  return {.charts = std::move(kinds),
          .options = options(),
          .x_range = range_of(first.zoom().x, first.figure().spec().x_scale),
          .y_range = range_of(first.zoom().y, first.figure().spec().scale)};
}

ExportRequest ChartPage::as_shown() const {
  return request_for(shown_charts());
}

void ChartPage::reset_zoom() {
  for (const auto& [kind, each] : cards_) each->view().reset_zoom();
}

void ChartPage::changeEvent(QEvent* event) {
  if (event->type() == QEvent::PaletteChange) schedule_refresh();
  QWidget::changeEvent(event);
}

void ChartPage::showEvent(QShowEvent* event) {
  refresh();
  QWidget::showEvent(event);
}

bool ChartPage::is_narrow() const {
  return width() < em(narrow_ems);
}

void ChartPage::resizeEvent(QResizeEvent* event) {
  if (isVisible() && is_narrow() != (event->oldSize().width() < em(narrow_ems)))
    refresh_timer_.start(0);
}

// Drawing takes a core from the training that is being timed, so it gets a tenth of the time.
void ChartPage::schedule_refresh() {
  if (!isVisible()) return;
  if (session().activity() != Activity::Training) {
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
  cache_.begin_frame(values_a_frame);
  undrawn_ = shown_charts();
  refresh_cost_ms_ = 0;
  draw_next();
}

// With very many runs, each chart gets a frame of its own.
void ChartPage::draw_next() {
  constexpr int max_runs_a_frame = 200;
  QElapsedTimer cost;
  cost.start();
  while (!undrawn_.empty()) {
    const ChartId kind = undrawn_.front();
    undrawn_.erase(undrawn_.begin());
    cards_.at(kind)->show_chart(chart_of(kind, runs(), options(), Theme::of(palette()), &cache_));
    if (runs().size() > max_runs_a_frame) break;
  }
  // Painting follows, and takes several times as long.
  refresh_cost_ms_ += 10 + 3 * cost.elapsed();
  if (!undrawn_.empty()) {
    draw_timer_.start(1);
  } else if (cache_.is_behind()) {
    catch_up_timer_.start(20);
  }
}

// A long history is taken in between frames and in parts, so that the window goes on answering.
void ChartPage::catch_up() {
  constexpr Index values_a_part = 300'000;
  constexpr qint64 max_ms_undrawn = 300;
  if (!isVisible()) return;
  cache_.begin_frame(values_a_part);
  for (const ChartId kind : shown_charts())
    chart_of(kind, runs(), options(), Theme::of(palette()), &cache_);
  if (cache_.is_behind() && since_refresh_.elapsed() < max_ms_undrawn) {
    catch_up_timer_.start(1);
  } else {
    schedule_refresh();
  }
}

}  // namespace mantissa::ui
