// A choice among the built-in models and the user's files.
#pragma once

#include <QComboBox>

#include <set>

#include "core/models/description.hpp"
#include "core/runs/settings.hpp"

namespace mantissa::ui {

/// The path of an imported GAN's second archive. Empty for any other model.
std::string discriminator_of(const ModelEntry& entry);

class ModelBox final : public QComboBox {
  Q_OBJECT

 public:
  ModelBox();

  const ModelEntry& entry() const { return entries_[chosen_]; }
  /// Throws `InputError` for a model that does not exist.
  void load(const Settings& settings);
  /// A file is read afresh for each run, so that edits count. If it has gone, its last text does.
  /// So does a loaded text that the file no longer held, until the file is chosen again.
  void store(Settings& settings) const;
  /// Throws `InputError` for a file that is no model. With a discriminator, it is a generator.
  void use_file(const std::string& path, const std::string& discriminator = {});

  /// Asks for one, and says what is wrong with it.
  void choose_file();

 Q_SIGNALS:
  void chosen();

 private:
  void offer(const ModelEntry& entry);

  std::vector<ModelEntry> entries_;
  std::set<std::string> as_saved_;
  int chosen_ = 0;
};

}  // namespace mantissa::ui
