#include "ui/widgets/samples_view.hpp"

#include <QFontDatabase>
#include <QPainter>

#include "ui/charts/samples_image.hpp"
#include "ui/charts/theme.hpp"
#include "ui/session/session.hpp"
#include "ui/widgets/plain_text.hpp"

namespace mantissa::ui {
namespace {

QString step_text(const RunSummary& summary) {
  return QString("%1step %2")
      .arg(summary.status == Status::Diverged ? "diverged at " : "")
      .arg(summary.metrics.steps);
}

QString text_of(const RunRecord& run) {
  return to_qt(run.summary.generated_text).replace('\n', "↵");
}

}  // namespace

SamplesView::SamplesView(const Session& session, QWidget* parent)
    : QWidget(parent), session_(session) {
  setObjectName("samples");
  setToolTip(
      as_tooltip("Every run draws from the same fixed noise, so a picture or a text can be "
                 "followed through training and compared across precisions. Each run's folder "
                 "keeps its last images as samples.png, and its last text in its summary."));
  connect(&session, &Session::changed, this, qOverload<>(&QWidget::update));
}

void SamplesView::paintEvent(QPaintEvent* /*event*/) {
  const RunSet& runs = session_.runs();
  const Theme theme = Theme::of(palette());
  QPainter painter(this);
  painter.fillRect(rect(), theme.paper());
  std::vector<int> shown = runs.visible();
  std::erase_if(shown, [&](int run) {
    return !runs[run].objective().generates_images && runs[run].task != Task::Language;
  });
  if (shown.empty()) {
    painter.setPen(theme.muted_ink());
    painter.drawText(
        rect(), Qt::AlignCenter | Qt::TextWordWrap,
        "Choose the model DCGAN or GPT and press Start to watch it learn to draw or to write.");
    return;
  }
  // The latest run's kind decides.
  const Task task = runs[shown.back()].task;
  std::erase_if(shown, [&](int run) { return runs[run].task != task; });
  task == Task::Language ? paint_texts(painter, shown) : paint_images(painter, shown);
}

void SamplesView::keep_first(QPainter& painter, std::vector<int>& shown, int most) const {
  if (std::ssize(shown) <= most) return;
  painter.setPen(Theme::of(palette()).muted_ink());
  painter.drawText(rect(), Qt::AlignHCenter | Qt::AlignBottom,
                   QString("Only the first %1 of %2 fit.").arg(most).arg(shown.size()));
  shown.resize(most);
}

void SamplesView::paint_texts(QPainter& painter, std::vector<int> shown) const {
  const RunSet& runs = session_.runs();
  const Theme theme = Theme::of(palette());
  // With letters of one width, the place where two runs part is easy to see.
  QFont fixed = QFontDatabase::systemFont(QFontDatabase::FixedFont);
  fixed.setPixelSize(QFontInfo(font()).pixelSize() * 5 / 4);
  const int line = fontMetrics().height();
  QRect row = rect().adjusted(22, 12, -12, 0);
  int text_height = 0;
  for (const int run : shown)
    text_height = std::max(
        text_height,
        QFontMetrics(fixed).boundingRect(row, Qt::TextWrapAnywhere, text_of(runs[run])).height());
  row.setHeight(line + 4 + text_height);
  keep_first(painter, shown, std::max(1, (height() - line) / (row.height() + line)));
  for (const int run : shown) {
    painter.fillRect(row.left() - 10, row.top(), 4, row.height(), theme.run(runs.colour(run)));
    painter.setFont(font());
    painter.setPen(theme.muted_ink());
    painter.drawText(
        row, 0, to_qt(runs.comparisons()[run].seeds_label) + ", " + step_text(runs[run].summary));
    painter.setFont(fixed);
    painter.setPen(theme.ink());
    painter.drawText(row.adjusted(0, line + 4, 0, 0), Qt::TextWrapAnywhere, text_of(runs[run]));
    row.translate(0, row.height() + line);
  }
}

void SamplesView::paint_images(QPainter& painter, std::vector<int> shown) const {
  constexpr int min_column_width = 80;
  keep_first(painter, shown, std::max(1, width() / min_column_width));
  const auto count = static_cast<int>(shown.size());
  const int column_width = std::min(width() / count, height() * 2 / 3);
  QRect column((width() - count * column_width) / 2, 0, column_width, height());
  for (const int run : shown) {
    paint_column(painter, run, column.adjusted(6, 8, -6, -8));
    column.translate(column_width, 0);
  }
}

void SamplesView::paint_column(QPainter& painter, int run, QRect column) const {
  const RunSet& runs = session_.runs();
  const Theme theme = Theme::of(palette());
  const RunSummary& summary = runs[run].summary;
  QRect line(column.topLeft(), QSize(column.width(), fontMetrics().height()));
  const auto write = [&](const QString& text, const QColor& colour) {
    painter.setPen(colour);
    painter.drawText(line, Qt::AlignCenter,
                     fontMetrics().elidedText(text, Qt::ElideMiddle, line.width()));
    line.translate(0, line.height());
  };
  write(to_qt(runs.comparisons()[run].seeds_label), theme.ink());
  write(step_text(summary), theme.muted_ink());

  const Image& samples = runs[run].samples;
  if (samples.pixels.empty()) return;
  const QImage image = view_of(samples);
  column.setTop(line.top() + 10);
  const QSize size = image.size().scaled(column.size(), Qt::KeepAspectRatio);
  const QRect target({column.center().x() - size.width() / 2, column.top()}, size);
  painter.fillRect(target.left(), target.top() - 6, target.width(), 4, theme.run(runs.colour(run)));
  painter.setRenderHint(QPainter::SmoothPixmapTransform);
  painter.drawImage(target, image);
}

}  // namespace mantissa::ui
