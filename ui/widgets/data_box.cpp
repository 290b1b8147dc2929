#include "ui/widgets/data_box.hpp"

#include <QFileDialog>

#include "core/data/dataset.hpp"
#include "ui/widgets/plain_text.hpp"

namespace mantissa::ui {
namespace {

constexpr const char* folder_item = "Folder…";
constexpr const char* table_item = "CSV table…";

bool is_built_in(const QString& name) {
  return is_built_in_data(name.toStdString());
}

}  // namespace

DataBox::DataBox() : images_(to_qt(default_images())), table_(to_qt(table_name)) {
  connect(this, &QComboBox::activated, this, &DataBox::follow_choice);
}

bool DataBox::is_users() const {
  return !is_built_in(name());
}

bool DataBox::is_table(const QString& name) {
  return is_built_in(name) ? name == to_qt(table_name) : QFileInfo(name).isFile();
}

void DataBox::offer(Takes takes) {
  clear();
  if (takes != Takes::Tables) {
    addItem(fashion_mnist_is_installed() ? "Fashion-MNIST" : "Fashion-MNIST (not installed)",
            to_qt(fashion_mnist_name));
    addItem("Shapes", to_qt(shapes_name));
  }
  if (takes != Takes::Images) addItem("Synthetic table", to_qt(table_name));
  if (takes != Takes::Tables) addItem(folder_item);
  if (takes != Takes::Images) addItem(table_item);
  const bool preferred = prefers_table_;
  select(takes == Takes::Tables || (takes == Takes::Both && preferred) ? table_ : images_);
  prefers_table_ = preferred;
}

void DataBox::select(const QString& name) {
  prefers_table_ = is_table(name);
  (prefers_table_ ? table_ : images_) = name;
  if (findData(name) < 0) {
    int place = 0;
    while (itemData(place).isValid()) ++place;
    insertItem(place, QDir(name).dirName(), name);
    setItemData(place, as_tooltip(name), Qt::ToolTipRole);
  }
  setCurrentIndex(findData(name));
}

void DataBox::follow_choice() {
  QString wanted = name();
  if (!currentData().isValid()) {
    const bool asks_table = currentText() == table_item;
    wanted =
        asks_table
            ? QFileDialog::getOpenFileName(this, "A table", {},
                                           "Tables (*.csv *.tsv *.txt *.data *.dat);;All files (*)")
            : QFileDialog::getExistingDirectory(this, "A folder of images or of IDX files");
    if (wanted.isEmpty()) wanted = asks_table ? table_ : images_;
  }
  select(wanted);
  Q_EMIT chosen();
}

}  // namespace mantissa::ui
