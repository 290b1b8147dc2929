#include "ui/widgets/samples_view.hpp"

#include <QPainter>

#include "ui/charts/samples_image.hpp"
#include "ui/charts/theme.hpp"
#include "ui/session/session.hpp"
#include "ui/widgets/plain_text.hpp"

namespace mantissa::ui {

SamplesView::SamplesView(const Session& session, QWidget* parent)
    : QWidget(parent), session_(session) {
  setObjectName("samples");
  setToolTip(as_tooltip(
      "Every run draws from the same fixed noise, so a picture can be followed through training "
      "and compared across precisions. Each run's folder keeps its last ones as samples.png."));
  connect(&session, &Session::changed, this, qOverload<>(&QWidget::update));
}

void SamplesView::paintEvent(QPaintEvent* /*event*/) {
  const RunSet& runs = session_.runs();
  const Theme theme = Theme::of(palette());
  QPainter painter(this);
  painter.fillRect(rect(), theme.paper());
  std::vector<int> shown = runs.visible();
  std::erase_if(shown, [&](int run) { return !runs[run].objective().generates_images; });
  if (shown.empty()) {
    painter.setPen(theme.muted_ink());
    painter.drawText(rect(), Qt::AlignCenter,
                     "Choose the model DCGAN and press Start to watch it learn to draw.");
    return;
  }
  constexpr int min_column_width = 80;
  if (const std::size_t most = std::max(1, width() / min_column_width); shown.size() > most) {
    painter.setPen(theme.muted_ink());
    painter.drawText(rect(), Qt::AlignHCenter | Qt::AlignBottom,
                     QString("Only the first %1 of %2 fit.").arg(most).arg(shown.size()));
    shown.resize(most);
  }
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
  write(QString("%1step %2")
            .arg(summary.status == Status::Diverged ? "diverged at " : "")
            .arg(summary.metrics.steps),
        theme.muted_ink());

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
