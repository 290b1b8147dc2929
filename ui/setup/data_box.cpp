#include "ui/setup/data_box.hpp"

#include <QFileDialog>
#include <QInputDialog>

#include "core/data/tensor_data.hpp"
#include "core/data/text_data.hpp"
#include "ui/controls/plain_text.hpp"

namespace mantissa::ui {
namespace {

/// The item that asks for the user's own data of a kind, in the order of `DataKind`.
struct DataChooser {
  const char *item, *title, *filter;
};
constexpr std::array data_choosers{
    DataChooser{"Folder…", "A folder of images or of IDX files", nullptr},
    DataChooser{"CSV table…", "A table", "Tables (*.csv *.tsv *.txt *.data *.dat);;All files (*)"},
    DataChooser{"Text file…", "A text", "Text (*.txt *.md);;All files (*)"},
    DataChooser{"Tensors…", "Inputs and targets", "Safetensors (*.safetensors)"}};

bool has_table_suffix(const QString& path) {
  return QStringList{"csv", "tsv", "txt", "data", "dat", "md"}.contains(
      QFileInfo(path).suffix().toLower());
}

std::vector<DataKind> kinds_for(const ModelEntry& model) {
  using enum DataKind;
  if (model.is_gan) return {Images};
  switch (model.takes) {
    case Takes::Images: return {Images, Tensors};
    case Takes::Tables: return {Table, Tensors};
    case Takes::Both: return {Images, Table, Tensors};
    case Takes::Text: return {Text, Tensors};
    case Takes::Tensors: break;
  }
  return {Tensors};
}

}  // namespace

DataBox::DataBox()
    : last_chosen_{{DataKind::Images, to_qt(default_images())},
                   {DataKind::Table, to_qt(table_name)},
                   {DataKind::Text, to_qt(default_text())}} {
  setPlaceholderText("Choose tensors");
  connect(this, &QComboBox::activated, this, &DataBox::follow_choice);
}

bool DataBox::is_users() const {
  return !name().isEmpty() && !is_built_in_data(name().toStdString());
}

DataKind DataBox::kind_of(const std::string& name) const {
  if (name.empty() || is_tensor_file(name)) return DataKind::Tensors;
  if (is_built_in_text(name)) return DataKind::Text;
  if (is_built_in_data(name)) return name == table_name ? DataKind::Table : DataKind::Images;
  std::error_code ignored;
  // Of a path on another machine, only its name can tell.
  const bool is_file = std::filesystem::is_regular_file(name, ignored) ||
                       (!host_.isEmpty() && !std::filesystem::exists(name, ignored) &&
                        has_table_suffix(to_qt(name)));
  if (!is_file) return DataKind::Images;
  return is_offered(DataKind::Text) ? DataKind::Text : DataKind::Table;
}

void DataBox::offer(const ModelEntry& model) {
  offered_ = kinds_for(model);
  clear();
  const auto add = [this](const QString& title, std::string_view name, bool is_installed = true) {
    addItem(is_installed ? title : title + " (not installed)", to_qt(name));
  };
  if (is_offered(DataKind::Images)) {
    add("Fashion-MNIST", fashion_mnist_name, fashion_mnist_is_installed());
    add("Shapes", shapes_name);
  }
  if (is_offered(DataKind::Table)) add("Synthetic table", table_name);
  if (is_offered(DataKind::Text)) {
    add("Fortunes", fortunes_name, fortunes_are_installed());
    add("Generated text", generated_text_name);
  }
  for (const DataKind kind : offered_)
    addItem(data_choosers.at(static_cast<std::size_t>(kind)).item);
  if (!host_.isEmpty()) addItem("A path on " + host_ + "…");
  show_name(last_chosen_[is_offered(preferred_) ? preferred_ : offered_.front()]);
}

void DataBox::set_host(const QString& host) {
  if (!std::exchange(host_, host).isEmpty() && !offered_.empty()) removeItem(count() - 1);
  if (!host.isEmpty() && !offered_.empty()) addItem("A path on " + host + "…");
}

int DataBox::first_chooser() const {
  return count() - static_cast<int>(offered_.size()) - (host_.isEmpty() ? 0 : 1);
}

void DataBox::select(const QString& name) {
  preferred_ = kind_of(name.toStdString());
  last_chosen_[preferred_] = name;
  show_name(name);
}

void DataBox::show_name(const QString& name) {
  shown_ = name;
  if (!name.isEmpty() && findData(name) < 0) {
    const int place = first_chooser();
    insertItem(place, QDir(name).dirName(), name);
    setItemData(place, as_tooltip(name), Qt::ToolTipRole);
  }
  setCurrentIndex(name.isEmpty() ? -1 : findData(name));
}

void DataBox::ask_for_path_there() {
  auto* dialog = new QInputDialog(window());
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setWindowTitle("Data on " + host_);
  dialog->setLabelText("The path of a folder or a file there. It is not copied.");
  connect(dialog, &QInputDialog::textValueSelected, this, [this](const QString& path) {
    if (path.trimmed().isEmpty()) return;
    select(host_ + ":" + path.trimmed());
    Q_EMIT chosen();
  });
  dialog->open();
}

void DataBox::follow_choice() {
  if (!host_.isEmpty() && currentIndex() == count() - 1) {
    show_name(shown_);
    ask_for_path_there();
    return;
  }
  QString wanted = name();
  for (const auto& [item, title, filter] : data_choosers) {
    if (currentData().isValid() || currentText() != item) continue;
    wanted = filter != nullptr ? QFileDialog::getOpenFileName(this, title, {}, filter)
                               : QFileDialog::getExistingDirectory(this, title);
  }
  wanted.isEmpty() ? show_name(shown_) : select(wanted);
  Q_EMIT chosen();
}

}  // namespace mantissa::ui
