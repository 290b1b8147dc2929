#include "ui/pages/data_page.hpp"

#include <QBoxLayout>
#include <QLabel>
#include <QPlainTextEdit>
#include <QTableWidget>

#include "core/base/text.hpp"
#include "ui/controls/plain_text.hpp"
#include "ui/controls/table_style.hpp"

namespace mantissa::ui {
namespace {

constexpr int preview_side = DataPreview::side;
constexpr int preview_gap = 4;

/// Data with neither one channel nor three shows its first.
QPixmap strip_of(const std::vector<std::string>& images) {
  QImage strip(static_cast<int>(images.size()) * (preview_side + preview_gap), preview_side,
               QImage::Format_ARGB32);
  strip.fill(Qt::transparent);
  int left = 0;
  for (const std::string& pixels : images) {
    const std::size_t channels = pixels.size() / preview_side / preview_side;
    const std::size_t next = channels == 3 ? 1 : 0;
    for (int pixel = 0; pixel < preview_side * preview_side; ++pixel) {
      const auto* values = reinterpret_cast<const std::uint8_t*>(&pixels[pixel * channels]);
      strip.setPixel(left + pixel % preview_side, pixel / preview_side,
                     qRgb(values[0], values[next], values[2 * next]));
    }
    left += preview_side + preview_gap;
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
  column->setContentsMargins(wide_gap, wide_gap, wide_gap, wide_gap);
  column->addWidget(summary_);
  column->addWidget(classes_, 1);
  column->addWidget(notes_);
  connect(&query_, &QueryRunner::answered, this, &DataPage::show_images);
  connect(&query_, &QueryRunner::failed, summary_, &QLabel::setText);
}

void DataPage::show_data(const std::optional<DataDescription>& info, const Settings& settings) {
  preview_.experiment.settings = settings;
  info_ = info;
  if (isVisible()) refresh();
}

void DataPage::refresh() {
  query_.cancel();
  classes_->setRowCount(0);
  notes_->hide();
  summary_->setText(
      "No data has been read: the foot of the set-up says why. Drop a folder of images, a "
      "CSV table, a text or a .safetensors file here.");
  if (!info_) return;
  const DataDescription& info = *info_;
  summary_->setText(to_qt(info.summary));
  notes_->setPlainText(to_qt(join(info.notes, "\n")));
  notes_->setVisible(!info.notes.empty());
  list_classes(info);
  if (info.has_pixels) query_.ask(preview_);
}

void DataPage::showEvent(QShowEvent* event) {
  QWidget::showEvent(event);
  refresh();
}

void DataPage::list_classes(const DataDescription& info) {
  classes_->setColumnHidden(3, !info.has_pixels);
  classes_->setRowCount(static_cast<int>(info.classes.size()));
  for (int row = 0; row < classes_->rowCount(); ++row) {
    const ClassInfo& each = info.classes[row];
    int column = 0;
    for (const QString& text : {to_qt(each.name), QString::number(each.train_examples),
                                QString::number(each.test_examples)}) {
      classes_->setItem(row, column++, new QTableWidgetItem(text));
    }
  }
}

void DataPage::show_images(const Answer& answer) {
  const DataPreview preview = answer.preview.value_or(DataPreview{});
  for (int row = 0; row < std::min<Index>(classes_->rowCount(), std::ssize(preview.classes));
       ++row) {
    if (preview.classes[row].images.empty()) continue;
    auto* item = new QTableWidgetItem;
    item->setData(Qt::DecorationRole, strip_of(preview.classes[row].images));
    classes_->setItem(row, 3, item);
    classes_->setRowHeight(row, preview_side + preview_gap);
  }
}

}  // namespace mantissa::ui
