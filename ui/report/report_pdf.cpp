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

#include <set>
#include <stdexcept>
#include <string>

#include "ui/session/qt_text.hpp"

namespace mantissa::ui {
namespace {

// In dots of `ChartSheet::dots_per_inch`.
constexpr QSizeF body(672, 990);
constexpr QPointF corner(61, 56);

bool is_command(const QTextBlock& block) {
  return block.isValid() && block.blockFormat().nonBreakableLines() &&
         QTextCursor(block).currentTable() == nullptr;
}

void fill(QTextDocument& document, const ReportText& report) {
  QString html;
  for (const std::string& piece : report.pieces) {
    html += to_qt(piece);
    if (&piece != &report.pieces.back()) html += R"(<p class="chart"><img src="chart"></p>)";
  }
  document.setHtml(html);
  int number = 0;
  QTextCursor cursor(&document);
  cursor.beginEditBlock();
  for (QTextBlock block = document.begin(); block.isValid(); block = block.next()) {
    if (block.length() < 2 ||
        block.begin().fragment().charFormat().toImageFormat().name() != "chart")
      continue;
    cursor.setPosition(block.position());
    cursor.setPosition(block.position() + 1, QTextCursor::KeepAnchor);
    QTextCharFormat format;
    format.setObjectType(ChartPainter::object_type);
    format.setProperty(ChartPainter::number_property, number++);
    cursor.insertText(QString(QChar::ObjectReplacementCharacter), format);
  }
  cursor.endEditBlock();
}

/// Lays the whole document out again, once. By itself, Qt would lay out a part after each change,
/// and lose the paragraphs that follow it.
template <class Change>
void edit(QTextDocument& document, const Change& change) {
  QTextCursor cursor(&document);
  cursor.beginEditBlock();
  change();
  document.markContentsDirty(0, document.characterCount());
  cursor.endEditBlock();
}

/// Numbers are never broken, so a table that is wider than the page gets smaller type.
void fit_tables(QTextDocument& document) {
  QList<QTextFrame*> tables = document.rootFrame()->childFrames();
  for (int pixels = 9; pixels >= 6; --pixels) {
    tables.removeIf([&](QTextFrame* table) {
      return document.documentLayout()->frameBoundingRect(table).width() <= body.width() + 1;
    });
    if (tables.empty()) return;
    QTextCharFormat format;
    format.setProperty(QTextFormat::FontPixelSize, pixels);
    edit(document, [&] {
      for (const QTextFrame* table : tables) {
        QTextCursor cursor = table->firstCursorPosition();
        cursor.setPosition(table->lastPosition(), QTextCursor::KeepAnchor);
        cursor.mergeCharFormat(format);
      }
    });
  }
}

int page_at(double y) {
  return static_cast<int>(y / body.height());
}

/// Of its first line.
int page_of(const QTextBlock& block) {
  const double top = block.document()->documentLayout()->blockBoundingRect(block).top();
  const QTextLayout& lines = *block.layout();
  return page_at(lines.lineCount() == 0 ? top : top + lines.lineAt(0).y() + 1);
}

/// The last page of what should not be split: a short table, commands that fit a page, or the
/// start of a paragraph.
int last_page_of(const QTextBlock& first) {
  constexpr int max_rows = 12;
  constexpr int max_command_lines = 75;
  if (first.blockFormat().headingLevel() > 0 && first.next().isValid())
    return page_of(first.next());
  if (QTextTable* table = QTextCursor(first).currentTable()) {
    if (table->rows() > max_rows) return page_of(table->cellAt(1, 0).firstCursorPosition().block());
    return page_at(first.document()->documentLayout()->frameBoundingRect(table).bottom() - 1);
  }
  QTextBlock last = first;
  for (int lines = 1; is_command(last) && is_command(last.next()); last = last.next()) {
    if (++lines > max_command_lines) return page_of(first);
  }
  return page_of(last);
}

/// A heading moves to the page of what follows it, and a short table is not split.
void keep_together(QTextDocument& document) {
  for (QTextBlock block = document.begin(); block.next().isValid(); block = block.next()) {
    QTextCursor cursor(block);
    QTextTable* table = QTextCursor(block.next()).currentTable();
    if (cursor.currentTable() != nullptr) continue;
    const bool is_heading = block.blockFormat().headingLevel() > 0;
    if (!is_heading && table == nullptr) continue;
    if (last_page_of(block.next()) == page_of(is_heading ? block : block.next())) continue;
    if (is_heading) {
      QTextBlockFormat format = block.blockFormat();
      format.setPageBreakPolicy(QTextFormat::PageBreak_AlwaysBefore);
      edit(document, [&] { cursor.setBlockFormat(format); });
    } else {
      QTextTableFormat format = table->format();
      format.setPageBreakPolicy(QTextFormat::PageBreak_AlwaysBefore);
      edit(document, [&] { table->setFormat(format); });
    }
  }
}

/// The pages from which a command goes on to the next.
std::set<int> pages_inside_commands(const QTextDocument& document) {
  std::set<int> pages;
  for (QTextBlock block = document.begin(); block.isValid(); block = block.next()) {
    if (is_command(block) && is_command(block.next()) && page_of(block) != page_of(block.next()))
      pages.insert(page_of(block));
  }
  return pages;
}

void paint_pages(QTextDocument& document, const QString& title, QPdfWriter& pdf) {
  QPainter painter(&pdf);
  if (!painter.isActive()) throw std::runtime_error("Qt cannot start a PDF. Write HTML instead.");
  const std::set<int> without_foot = pages_inside_commands(document);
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
    if (without_foot.contains(page)) continue;  // It would be copied along with the command.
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
  // Any spacing turns ligatures off, which would be copied as other characters.
  font.setLetterSpacing(QFont::AbsoluteSpacing, 1.0 / 64);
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
