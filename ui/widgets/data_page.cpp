#include "ui/widgets/data_page.hpp"

#include <QBoxLayout>
#include <QLabel>
#include <QPlainTextEdit>
#include <QTableWidget>

#include "core/base/text.hpp"
#include "ui/widgets/plain_text.hpp"
#include "ui/widgets/table_style.hpp"

namespace mantissa::ui {
namespace {

constexpr int side = DataPreview::side;
constexpr int gap = 4;
constexpr std::size_t max_lines = 1000;
/// The data is read without the model, whose channels the values depend on.
constexpr const char* pixels_note =
    "Pixels are scaled as Pixels and Normalise say under Advanced: to [-1, 1] by default. Each run "
    "notes the values that it used.";

/// Data with neither one channel nor three shows its first.
QPixmap strip_of(const std::vector<std::vector<std::uint8_t>>& images) {
  QImage strip(static_cast<int>(images.size()) * (side + gap), side, QImage::Format_ARGB32);
  strip.fill(Qt::transparent);
  int left = 0;
  for (const std::vector<std::uint8_t>& pixels : images) {
    const std::size_t channels = pixels.size() / side / side;
    const std::size_t next = channels == 3 ? 1 : 0;
    for (int pixel = 0; pixel < side * side; ++pixel) {
      const std::uint8_t* values = &pixels[pixel * channels];
      strip.setPixel(left + pixel % side, pixel / side,
                     qRgb(values[0], values[next], values[2 * next]));
    }
    left += side + gap;
  }
  return QPixmap::fromImage(strip);
}

}  // namespace

DataPage::DataPage()
    : summary_(plain_label("data_summary", this)),
      classes_(new QTableWidget(0, 4)),
      notes_(new QPlainTextEdit) {
  classes_->setObjectName("classes");
  classes_->setAccessibleName("Classes");
  style_as_list(*classes_);
  classes_->setEditTriggers(QAbstractItemView::NoEditTriggers);
  classes_->setHorizontalHeaderLabels(
      {"Class", "Training", "Test", "The first images, as a model gets them"});
  classes_->horizontalHeader()->setDefaultAlignment(Qt::AlignLeft | Qt::AlignVCenter);
  classes_->horizontalHeader()->setStretchLastSection(true);
  classes_->setColumnWidth(0, 170);
  notes_->setObjectName("data_notes");
  notes_->setAccessibleName("What was assumed or skipped");
  notes_->setReadOnly(true);
  notes_->setTabChangesFocus(true);
  notes_->setMaximumHeight(8 * fontMetrics().height());
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(0, 10, 0, 0);
  column->addWidget(summary_);
  column->addWidget(classes_, 1);
  column->addWidget(notes_);
  connect(&estimator_, &Estimator::previewed, this, &DataPage::show_images);
  connect(&estimator_, &Estimator::failed, summary_, &QLabel::setText);
}

void DataPage::show_data(const std::optional<DataInfo>& info) {
  info_ = info;
  if (isVisible()) refresh();
}

void DataPage::refresh() {
  estimator_.forget_requests();
  classes_->setRowCount(0);
  notes_->hide();
  summary_->setText(
      "No data has been read: the corner under the settings says why. Drop a folder of images, a "
      "CSV table, a text or a .safetensors file here.");
  if (!info_) return;
  const DataInfo& info = *info_;
  summary_->setText(to_qt(info.name + ": " + size_text(info) +
                          (info.credit.empty() ? "" : " " + info.credit + ".")));
  std::vector<std::string> lines{info.split, info.has_pixels() ? pixels_note : info.normalization};
  std::erase(lines, "");
  lines.insert(lines.end(), info.notes.begin(), info.notes.end());
  if (!info.skipped.empty())
    lines.push_back("Files that are skipped: " + std::to_string(info.skipped.size()));
  for (std::size_t file = 0; file < std::min(max_lines, info.skipped.size()); ++file)
    lines.push_back("    " + info.skipped[file]);
  notes_->setPlainText(to_qt(join(lines, "\n")));
  notes_->setVisible(!lines.empty());
  list_classes(info);
  estimator_.preview(info);
}

void DataPage::showEvent(QShowEvent* event) {
  QWidget::showEvent(event);
  refresh();
}

void DataPage::list_classes(const DataInfo& info) {
  classes_->setColumnHidden(3, !info.has_pixels());
  classes_->setRowCount(static_cast<int>(std::min(max_lines, info.class_list.size())));
  for (int row = 0; row < classes_->rowCount(); ++row) {
    const ClassInfo& each = info.class_list[row];
    int column = 0;
    for (const QString& text : {to_qt(each.name), QString::number(each.train_examples),
                                QString::number(each.test_examples)}) {
      classes_->setItem(row, column++, new QTableWidgetItem(text));
    }
  }
}

void DataPage::show_images(const DataPreview& preview) {
  for (int row = 0; row < std::ssize(preview.images); ++row) {
    if (preview.images[row].empty()) continue;
    auto* item = new QTableWidgetItem;
    item->setData(Qt::DecorationRole, strip_of(preview.images[row]));
    classes_->setItem(row, 3, item);
    classes_->setRowHeight(row, side + gap);
  }
}

}  // namespace mantissa::ui
