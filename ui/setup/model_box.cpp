#include "ui/setup/model_box.hpp"

#include <QFileDialog>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/user_text.hpp"
#include "core/models/catalogue.hpp"
#include "core/train/setup.hpp"
#include "ui/controls/plain_text.hpp"

namespace mantissa::ui {
namespace {

bool file_holds(const ModelEntry& entry) {
  try {
    return find_model(entry.name, discriminator_of(entry)).text == entry.text;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

std::string discriminator_of(const ModelEntry& entry) {
  return entry.archives.size() == 2 ? entry.archives.back().path : "";
}

ModelBox::ModelBox() {
  setMaxVisibleItems(20);
  addItem("Your model (.pt2 or JSON)…");
  for (const ModelEntry& built_in : all_models()) offer(built_in);
  setCurrentIndex(0);
  connect(this, &QComboBox::currentIndexChanged, this, [this](int index) {
    if (index == count() - 1) {
      choose_file();
      return;
    }
    chosen_ = index;
    Q_EMIT chosen();
  });
}

void ModelBox::load(const Settings& settings) {
  offer(model_in(settings));
  if (settings.model_text.empty() || is_built_in_model(entry().name) || file_holds(entry())) return;
  as_saved_.insert(entry().name);
  setItemText(chosen_, itemText(chosen_) + " (as saved)");
}

void ModelBox::store(Settings& settings) const {
  settings.model = entry().name;
  const std::string discriminator = discriminator_of(entry());
  const bool has_gone = (!is_built_in_model(entry().name) && !is_there(entry().name)) ||
                        (!discriminator.empty() && !is_there(discriminator));
  settings.model_text = has_gone || as_saved_.contains(entry().name) ? entry().text : "";
}

void ModelBox::use_file(const std::string& path, const std::string& discriminator) {
  offer(find_model(path, discriminator));
  Q_EMIT chosen();  // It may be the same file, edited.
}

void ModelBox::offer(const ModelEntry& entry) {
  const auto same = std::find_if(entries_.begin(), entries_.end(),
                                 [&](const ModelEntry& other) { return other.name == entry.name; });
  const auto place = static_cast<int>(same - entries_.begin());
  if (same == entries_.end()) {
    const QSignalBlocker quiet(this);
    entries_.emplace_back();
    insertItem(place, QString());
  }
  entries_[place] = entry;
  as_saved_.erase(entry.name);
  setItemText(place, to_qt(one_line(entry.title)));
  const std::string file = is_built_in_model(entry.name) ? "" : "\n" + entry.name;
  setItemData(place, as_tooltip(to_qt(entry.description + file).trimmed()), Qt::ToolTipRole);
  setCurrentIndex(place);
}

void ModelBox::choose_file() {
  {
    const QSignalBlocker quiet(this);
    setCurrentIndex(chosen_);
  }
  const QString path =
      QFileDialog::getOpenFileName(this, "A model", {}, "Models (*.pt2 *.json);;All files (*)");
  try {
    if (!path.isEmpty()) use_file(path.toStdString());
  } catch (const std::exception& error) {
    show_problem(this, to_qt(error.what()));
  }
}

}  // namespace mantissa::ui
