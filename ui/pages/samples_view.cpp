#include "ui/pages/samples_view.hpp"

#include <QFontDatabase>
#include <QPainter>

#include "ui/charts/label.hpp"
#include "ui/charts/samples_image.hpp"
#include "ui/charts/theme.hpp"
#include "ui/controls/plain_text.hpp"
#include "ui/session/session.hpp"

namespace mantissa::ui {
namespace {

constexpr int images_across = 4;

QString step_text(const RunSummary& summary) {
  return QString("%1step %2")
      .arg(summary.status == Status::Diverged ? "diverged at " : "")
      .arg(summary.metrics.steps);
}

/// The one that is training, or else the first.
const RunRecord& seed_to_show(const Seeds& seeds) {
  const auto live = std::ranges::find_if(seeds, [](const RunRecord* seed) {
    return seed->summary.status == Status::Running && !seed->samples.pixels.empty();
  });
  return live == seeds.end() ? *seeds.front() : **live;
}

std::vector<QImage> cut_apart(const Image& samples) {
  std::vector<QImage> images;
  if (samples.pixels.empty()) return images;
  const QImage grid = view_of(samples);
  const int side = std::max(1, grid.width() / images_across);
  for (int top = 0; top + side <= grid.height(); top += side) {
    for (int left = 0; left + side <= grid.width(); left += side)
      images.push_back(grid.copy(left, top, side, side));
  }
  return images;
}

}  // namespace

SamplesView::SamplesView(const Session& session) : session_(session) {
  setObjectName("samples");
  setAccessibleName("Samples");
  setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
  setToolTip(
      as_tooltip("Every run draws from the same fixed noise, so a picture or a text can be "
                 "followed through training and compared "
                 "across precisions. Each run's folder keeps its last images as samples.png, and "
                 "its last text in its summary."));
  connect(&session, &Session::changed, this, &SamplesView::refresh);
  connect(&query_, &QueryRunner::answered, this, &SamplesView::take_real_images);
}

QSize SamplesView::minimumSizeHint() const {
  return {em(20), em(15)};
}

std::vector<int> SamplesView::shown_runs() const {
  const RunSet& runs = session_.runs();
  std::vector<int> shown = runs.visible();
  std::erase_if(shown, [&](int run) {
    return !runs[run].objective().generates_images && runs[run].task != Task::Language;
  });
  if (shown.empty()) return shown;
  const Task task = runs[shown.back()].task;
  std::erase_if(shown, [&](int run) { return runs[run].task != task; });
  return shown;
}

void SamplesView::showEvent(QShowEvent* /*event*/) {
  refresh();
}

void SamplesView::refresh() {
  if (!isVisible()) return;
  update();
  const std::vector<int> shown = shown_runs();
  if (shown.empty() || session_.runs()[shown.front()].task == Task::Language) return;
  const Settings& settings = session_.runs()[shown.front()].settings;
  if (real_for_ == settings) return;
  real_for_ = settings;
  real_.clear();
  query_.ask_here({JobKind::Preview, {settings}});
}

// One of each class in turn, at the resolution that the runs saw.
void SamplesView::take_real_images(const Answer& answer) {
  if (!answer.preview || !real_for_) return;
  constexpr int side = DataPreview::side;
  const int seen = real_for_->resolution > 0 ? static_cast<int>(real_for_->resolution) : side;
  for (std::size_t round = 0, before = 1; std::exchange(before, real_.size()) != real_.size();
       ++round) {
    for (const DataPreview::Class& each : answer.preview->classes) {
      if (round >= each.images.size()) continue;
      const std::string& pixels = each.images[round];
      const Image image{
          side, side, std::ssize(pixels) / side / side, {pixels.begin(), pixels.end()}};
      if (image.channels != 1 && image.channels != 3) return;
      real_.push_back(view_of(image)
                          .scaled(seen, seen, Qt::IgnoreAspectRatio, Qt::SmoothTransformation)
                          .copy());
    }
  }
  update();
}

void SamplesView::paintEvent(QPaintEvent* event) {
  Card::paintEvent(event);
  QPainter painter(this);
  const QRectF room = rect().adjusted(wide_gap, usual_gap, -wide_gap, -usual_gap);
  const std::vector<int> shown = shown_runs();
  if (shown.empty()) {
    Label("A GAN's images and a language model's text appear here as they train.", font(),
          Theme::of(palette()).muted_ink(), room.width(), Qt::AlignHCenter)
        .centred_on(room.center())
        .paint(painter);
  } else if (session_.runs()[shown.front()].task == Task::Language) {
    paint_texts(painter, shown, room);
  } else {
    paint_images(painter, shown, room);
  }
}

void SamplesView::note_omission(QPainter& painter, std::size_t drawn, std::size_t all,
                                QRectF& room) const {
  if (drawn == all) return;
  Label note(QString("Only the first %1 of %2 fit. Hide some in the run list to see the others.")
                 .arg(drawn)
                 .arg(all),
             font(), Theme::of(palette()).muted_ink(), room.width());
  room.setBottom(room.bottom() - note.height());
  note.at(room.bottomLeft()).paint(painter);
}

void SamplesView::paint_texts(QPainter& painter, const std::vector<int>& shown, QRectF room) const {
  const RunSet& runs = session_.runs();
  const Theme theme = Theme::of(palette());
  // With letters of one width, the place where two runs part is easy to see.
  QFont fixed = QFontDatabase::systemFont(QFontDatabase::FixedFont);
  fixed.setPixelSize(em(1.15));
  std::size_t drawn = 0;
  for (const int run : shown) {
    const double width = room.width() - wide_gap;
    Label name(to_qt(runs.comparisons()[run].seeds_label) + ", " + step_text(runs[run].summary),
               font(), theme.muted_ink(), width);
    Label text(to_qt(runs[run].summary.generated_text).replace('\n', "↵"), fixed, theme.ink(),
               width);
    const double height = name.height() + text.height();
    if (height + em(2) > room.height()) break;
    painter.fillRect(QRectF(room.left(), room.top(), tight_gap, height), theme.run(runs.look(run)));
    name.at(room.topLeft() + QPointF(wide_gap, 0)).paint(painter);
    text.at(name.rect().bottomLeft()).paint(painter);
    room.setTop(room.top() + height + em());
    ++drawn;
  }
  note_omission(painter, drawn, shown.size(), room);
}

void SamplesView::paint_images(QPainter& painter, std::vector<int> shown, QRectF room) const {
  const RunSet& runs = session_.runs();
  const Theme theme = Theme::of(palette());
  const std::size_t all = shown.size();
  shown.resize(
      std::min<std::size_t>(all, std::max(1, static_cast<int>(room.width()) / em(6.2) - 1)));
  note_omission(painter, shown.size(), all, room);
  std::vector<Column> columns;
  if (!real_.empty()) columns.push_back({"Real images", "from the data", theme.muted_ink(), real_});
  for (const int run : shown) {
    const RunComparison& comparison = runs.comparisons()[run];
    const RunRecord& seed = seed_to_show(comparison.seeds);
    const QString which =
        comparison.seeds.size() > 1 ? QString("seed %1, ").arg(seed.settings.seed) : "";
    columns.push_back({to_qt(comparison.seeds_label), which + step_text(seed.summary),
                       theme.run(runs.look(run)), cut_apart(seed.samples)});
  }
  const auto count = static_cast<double>(columns.size());
  const double slot = std::min((room.width() + wide_gap) / count, room.height());
  const int across = slot < em(13) ? 2 : images_across;
  const double side = std::floor((slot - wide_gap) / across);
  double text_height = 0;
  std::vector<Label> names;
  for (const Column& column : columns)
    text_height = std::max(
        text_height,
        names.emplace_back(column.name, emboldened(font()), theme.ink(), across * side).height());
  double left = room.center().x() - (count * slot - wide_gap) / 2;
  for (std::size_t number = 0; number < columns.size(); ++number, left += slot) {
    const Column& column = columns[number];
    names[number].at({left, room.top() + text_height - names[number].height()}).paint(painter);
    Label state = Label::fitted(column.state, scaled(font(), 0.9), theme.muted_ink(),
                                {across * side, 1.3 * em()}, 0.6);
    state.at({left, room.top() + text_height}).paint(painter);
    const double top = std::round(room.top() + text_height + em(1.3) + usual_gap);
    painter.fillRect(QRectF(std::round(left), top - 6, across * side, 4), column.colour);
    // Without smoothing, which would blur them.
    for (int image = 0; image < std::min<Index>(std::ssize(column.images), 8L * across); ++image) {
      const int row = image / across;
      const QRectF cell(std::round(left) + image % across * side, top + row * side, side, side);
      if (cell.bottom() <= room.bottom()) painter.drawImage(cell, column.images[image]);
    }
  }
}

}  // namespace mantissa::ui
