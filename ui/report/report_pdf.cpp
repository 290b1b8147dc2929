#include "ui/report/report_pdf.hpp"

#include <QAbstractTextDocumentLayout>
#include <QBuffer>
#include <QChar>
#include <QFont>
#include <QFontMetricsF>
#include <QPageSize>
#include <QPalette>
#include <QPdfWriter>
#include <QPointF>
#include <QTextBlock>
#include <QTextBlockFormat>
#include <QTextCharFormat>
#include <QTextCursor>
#include <QTextLayout>
#include <QTextTable>
#include <QTextTableFormat>

#include <string>

#include "ui/session/qt_text.hpp"

namespace mantissa::ui {
namespace {

// In dots of `ChartSheet::dots_per_inch`.
constexpr QSizeF body(672, 990);
constexpr QPointF corner(61, 56);

void fill(QTextDocument& document, const ReportText& report) {
  QString html;
  for (const std::string& piece : report.pieces) {
    html += to_qt(piece);
    if (&piece != &report.pieces.back()) html += R"(<p class="chart"><img src="chart"></p>)";
  }
  document.setHtml(html);
  int number = 0;
  for (QTextBlock block = document.begin(); block.isValid(); block = block.next()) {
    QTextCursor cursor(block);
    cursor.movePosition(QTextCursor::NextCharacter, QTextCursor::KeepAnchor);
    if (block.length() < 2 || cursor.charFormat().toImageFormat().name() != "chart") continue;
    QTextCharFormat format;
    format.setObjectType(ChartPainter::object_type);
    format.setProperty(ChartPainter::number_property, number++);
    cursor.insertText(QString(QChar::ObjectReplacementCharacter), format);
  }
}

/// After a change, Qt lays out only a part again, and loses the paragraphs that follow it.
void lay_out_afresh(QTextDocument& document) {
  document.markContentsDirty(0, document.characterCount());
}

/// Numbers are never broken, so a table that is wider than the page gets smaller type.
void fit_tables(QTextDocument& document) {
  for (QTextFrame* table : document.rootFrame()->childFrames()) {
    for (int pixels = 9; pixels >= 6; --pixels) {
      if (document.documentLayout()->frameBoundingRect(table).width() <= body.width() + 1) break;
      QTextCursor cursor = table->firstCursorPosition();
      cursor.setPosition(table->lastPosition(), QTextCursor::KeepAnchor);
      QTextCharFormat format;
      format.setProperty(QTextFormat::FontPixelSize, pixels);
      cursor.mergeCharFormat(format);
      lay_out_afresh(document);
    }
  }
}

int page_of(const QTextBlock& block, bool of_its_end) {
  const QAbstractTextDocumentLayout& pages = *block.document()->documentLayout();
  const double top = pages.blockBoundingRect(block).top();
  const QTextLayout& lines = *block.layout();
  if (lines.lineCount() == 0) return static_cast<int>(top / body.height());
  return static_cast<int>((top + lines.lineAt(of_its_end ? lines.lineCount() - 1 : 0).y() + 1) /
                          body.height());
}

/// A heading moves to the page of what follows it, and a short table is not split.
void keep_together(QTextDocument& document) {
  constexpr int max_rows = 12;
  for (QTextBlock block = document.begin(); block.next().isValid(); block = block.next()) {
    QTextCursor cursor(block);
    QTextTable* table = QTextCursor(block.next()).currentTable();
    if (cursor.currentTable() != nullptr) continue;
    const bool is_heading = block.blockFormat().headingLevel() > 0;
    QTextBlock last = table != nullptr && table->rows() <= max_rows
                          ? table->lastCursorPosition().block()
                          : block.next();
    if (last.blockFormat().headingLevel() > 0 && last.next().isValid()) last = last.next();
    if (page_of(last, table != nullptr) == page_of(is_heading ? block : block.next(), false))
      continue;
    if (is_heading) {
      QTextBlockFormat format = block.blockFormat();
      format.setPageBreakPolicy(QTextFormat::PageBreak_AlwaysBefore);
      cursor.setBlockFormat(format);
    } else if (table != nullptr) {
      QTextTableFormat format = table->format();
      format.setPageBreakPolicy(QTextFormat::PageBreak_AlwaysBefore);
      table->setFormat(format);
    }
    lay_out_afresh(document);
  }
}

void paint_pages(QTextDocument& document, const QString& title, QPdfWriter& pdf) {
  QPainter painter(&pdf);
  QFont small = document.defaultFont();
  small.setPixelSize(10);
  for (int page = 0; page < document.pageCount(); ++page) {
    if (page > 0) pdf.newPage();
    painter.save();
    painter.translate(corner - QPointF(0, page * body.height()));
    QAbstractTextDocumentLayout::PaintContext context;
    context.clip = {QPointF(0, page * body.height()), body};
    context.palette.setColor(QPalette::Text, Theme{}.ink());
    painter.setClipRect(context.clip);
    document.documentLayout()->draw(&painter, context);
    painter.restore();
    const QRectF foot(corner + QPointF(0, body.height() + 18), QSizeF(body.width(), 16));
    painter.setFont(small);
    painter.setPen(Theme{}.muted_ink());
    painter.drawText(foot, Qt::AlignLeft,
                     QFontMetricsF(small).elidedText(title, Qt::ElideRight, body.width() - 80));
    painter.drawText(foot, Qt::AlignRight,
                     QString("%1 of %2").arg(page + 1).arg(document.pageCount()));
  }
}

}  // namespace

QSizeF ChartPainter::intrinsicSize(QTextDocument* /*document*/, int /*position*/,
                                   const QTextFormat& format) {
  return report_.charts.at(format.intProperty(number_property))->size();
}

void ChartPainter::drawObject(QPainter* painter, const QRectF& rect, QTextDocument* /*document*/,
                              int /*position*/, const QTextFormat& format) {
  if (painter->clipBoundingRect().contains(rect.center()))
    report_.charts.at(format.intProperty(number_property))->paint(*painter, rect);
}

QByteArray report_to_pdf(const ReportText& report, const QString& style) {
  QBuffer output;
  output.open(QIODevice::WriteOnly);
  QPdfWriter pdf(&output);
  pdf.setTitle(to_qt(report.title));
  pdf.setCreator("Mantissa " MANTISSA_VERSION);
  pdf.setResolution(ChartSheet::dots_per_inch);
  pdf.setPageSize(QPageSize(QPageSize::A4));
  pdf.setPageMargins({});

  ChartPainter charts(report);
  QTextDocument document;
  QFont font;
  font.setPixelSize(12);
  font.setHintingPreference(QFont::PreferNoHinting);
  document.setDefaultFont(font);
  document.setDefaultStyleSheet(style);
  document.setUseDesignMetrics(true);
  document.setDocumentMargin(0);
  document.documentLayout()->setPaintDevice(&pdf);
  document.documentLayout()->registerHandler(ChartPainter::object_type, &charts);
  fill(document, report);
  document.setPageSize(body);
  fit_tables(document);
  keep_together(document);
  paint_pages(document, to_qt(report.title), pdf);
  return output.data();
}

}  // namespace mantissa::ui
