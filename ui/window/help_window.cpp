#include "ui/window/help_window.hpp"

#include <QDesktopServices>
#include <QDir>
#include <QGridLayout>
#include <QImageReader>
#include <QLineEdit>
#include <QListWidget>
#include <QRegularExpression>
#include <QScrollBar>
#include <QTextBlock>
#include <QTextBrowser>
#include <QTextTable>

#include "ui/charts/theme.hpp"
#include "ui/controls/appearance.hpp"
#include "ui/controls/plain_text.hpp"

namespace mantissa::ui {
namespace {

QString manual_text(const QString& page) {
  QFile file(":/manual/" + page);
  return file.open(QIODevice::ReadOnly) ? QString::fromUtf8(file.readAll()) : "";
}

/// As Markdown viewers make it.
QString anchor_of(const QString& heading) {
  return heading.toLower().remove(QRegularExpression("[^\\w -]")).replace(' ', '-');
}

}  // namespace

HelpWindow::HelpWindow(QWidget* parent)
    : QDialog(parent), search_(new QLineEdit), pages_(new QListWidget), browser_(new QTextBrowser) {
  setWindowTitle("Mantissa's manual");
  search_->setObjectName("help_search");
  search_->setAccessibleName("Search the manual");
  search_->setPlaceholderText("Search");
  search_->setToolTip("Lists the pages that have these words. Enter goes to the next place.");
  pages_->setObjectName("help_pages");
  pages_->setAccessibleName("Pages");
  pages_->setWordWrap(true);
  pages_->setSpacing(2);
  browser_->setObjectName("help_text");
  browser_->setAccessibleName("The page");
  browser_->setOpenLinks(false);
  browser_->document()->setDocumentMargin(2 * usual_gap);
  QStringList names{"tutorial.md", "window.md"};
  names << QDir(":/manual").entryList({"*.md"});
  names.removeDuplicates();
  for (const QString& name : names)
    (new QListWidgetItem(manual_text(name).section('\n', 0, 0).mid(2), pages_))
        ->setData(Qt::UserRole, name);
  for (QWidget* part : std::initializer_list<QWidget*>{search_, pages_})
    part->setFixedWidth(em(16));
  auto* grid = new QGridLayout(this);
  grid->addWidget(search_, 0, 0);
  grid->addWidget(pages_, 1, 0);
  grid->addWidget(browser_, 0, 1, 2, 1);
  resize_dialog(*this, {em(82), em(52)});

  connect(pages_, &QListWidget::currentItemChanged, this, [this](const QListWidgetItem* item) {
    if (item == nullptr) return;
    open_page(item->data(Qt::UserRole).toString());
    browser_->find(search_->text());
  });
  connect(browser_, &QTextBrowser::anchorClicked, this, [this](const QUrl& link) {
    if (link.isRelative()) {
      open_page(link.toString());
    } else {
      QDesktopServices::openUrl(link);
    }
  });
  connect(search_, &QLineEdit::textChanged, this, &HelpWindow::search);
  connect(search_, &QLineEdit::returnPressed, this, [this] {
    if (browser_->find(search_->text())) return;
    browser_->moveCursor(QTextCursor::Start);
    browser_->find(search_->text());
  });
}

void HelpWindow::open_page(const QString& link) {
  const QString page = link.section('#', 0, 0);
  if (!page.isEmpty() && page != page_) {
    const QString text = manual_text(page);
    if (text.isEmpty()) return;
    page_ = page;
    browser_->setMarkdown(text);
    style_page();
    const QSignalBlocker quiet(pages_);
    for (int row = 0; row < pages_->count(); ++row) {
      if (pages_->item(row)->data(Qt::UserRole) == page) pages_->setCurrentRow(row);
    }
  }
  QTextCursor place(browser_->document());
  for (QTextBlock block = browser_->document()->begin(); block.isValid(); block = block.next()) {
    if (block.blockFormat().headingLevel() > 0 && anchor_of(block.text()) == link.section('#', 1))
      place = QTextCursor(block);
  }
  // From the end, so that the heading comes to the top.
  browser_->moveCursor(QTextCursor::End);
  browser_->setTextCursor(place);
}

// Markdown carries no sizes or margins.
void HelpWindow::style_page() {
  QTextDocument& document = *browser_->document();
  QTextCursor cursor(&document);
  cursor.beginEditBlock();
  for (QTextBlock block = document.begin(); block.isValid(); block = block.next()) {
    QTextBlockFormat format = block.blockFormat();
    const bool is_paragraph = !format.hasProperty(QTextFormat::BlockCodeLanguage) &&
                              QTextCursor(block).currentTable() == nullptr;
    if (is_paragraph) format.setTopMargin(em(format.headingLevel() > 0 ? 1.3 : 0.6));
    if (is_paragraph) format.setBottomMargin(em(0.6));
    format.setNonBreakableLines(false);
    QTextCursor(block).setBlockFormat(format);
    QTextImageFormat picture = block.begin().atEnd()
                                   ? QTextImageFormat()
                                   : block.begin().fragment().charFormat().toImageFormat();
    if (picture.name().isEmpty()) continue;
    const QImage image = QImage(":/manual/" + picture.name());
    const int side = std::min(image.width(), width() - em(22));
    document.addResource(
        QTextDocument::ImageResource, picture.name(),
        image.scaledToWidth(qRound(side * devicePixelRatioF()), Qt::SmoothTransformation));
    picture.setWidth(side);
    cursor.setPosition(block.position());
    cursor.setPosition(block.position() + 1, QTextCursor::KeepAnchor);
    cursor.setCharFormat(picture);
  }
  for (QTextFrame* frame : document.rootFrame()->childFrames()) {
    auto* table = qobject_cast<QTextTable*>(frame);
    if (table == nullptr) continue;
    QTextTableFormat format = table->format();
    format.setBorderCollapse(true);
    format.setBorderBrush(Theme::of(palette()).border());
    format.setCellPadding(tight_gap);
    table->setFormat(format);
  }
  cursor.endEditBlock();
}

void HelpWindow::search() {
  QListWidgetItem* first = nullptr;
  for (int row = 0; row < pages_->count(); ++row) {
    QListWidgetItem* item = pages_->item(row);
    item->setHidden(!manual_text(item->data(Qt::UserRole).toString())
                         .contains(search_->text(), Qt::CaseInsensitive));
    if (first == nullptr && !item->isHidden()) first = item;
  }
  if (first != nullptr && (pages_->currentItem() == nullptr || pages_->currentItem()->isHidden()))
    pages_->setCurrentItem(first);
  browser_->moveCursor(QTextCursor::Start);
  browser_->find(search_->text());
}

}  // namespace mantissa::ui
