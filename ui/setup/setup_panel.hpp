// Where a comparison is chosen, with the memory that it will need.
#pragma once

#include <QTimer>
#include <QWidget>

#include "core/runs/settings.hpp"
#include "core/runs/settings_table.hpp"
#include "ui/controls/card.hpp"
#include "ui/session/query_runner.hpp"
#include "ui/session/session.hpp"

class QCheckBox;
class QComboBox;
class QLabel;
class QLineEdit;
class QPushButton;
class QSpinBox;

namespace mantissa::ui {

class SetupGroup;
class GpuBox;
class DataBox;
class DeviceBox;
class Form;
class ModelBox;
class RecipeList;
enum class DataKind : std::uint8_t;

class SetupPanel final : public Card {
  Q_OBJECT

 public:
  SetupPanel();

  /// Throws `InputError` if a field does not hold what it should.
  Experiment experiment() const;
  /// Throws `InputError` for a model or a precision that does not exist, or a value that is out
  /// of its range.
  void set_experiment(const Experiment& experiment);

  RecipeList& recipes() { return *recipes_; }
  GpuBox& gpu();
  DeviceBox& device() { return *device_; }
  ModelBox& model() { return *model_; }
  /// For one line, the most important first.
  QStringList summary() const;
  /// Only its model and its data.
  Settings subject() const;
  Index seeds() const;
  /// Or all the training examples, if they are fewer.
  void set_batch(Index batch);
  /// Takes dropped archives as the model, and all else as the data, for which it changes a built-in
  /// model if it must. Throws `InputError` for a model that cannot be read.
  void use_paths(const QStringList& paths);

  /// From now on, finding a GPU does not raise the defaults to suit it.
  void keep_choices() { is_untouched_ = false; }
  /// Until the next edit, since opening saved runs must need no connection.
  void stay_offline() { stays_offline_ = true; }

  std::filesystem::path folder() const;
  void set_folder(const std::filesystem::path& folder);
  Earlier earlier() const;
  void set_earlier(Earlier earlier);

 Q_SIGNALS:
  void edited();
  /// The experiment has changed, and typing has paused.
  void settled();
  /// Empty if the data cannot be read.
  void described(const std::optional<mantissa::DataDescription>& data,
                 const mantissa::Settings& settings);

 protected:
  void changeEvent(QEvent* event) override;

 private:
  SetupGroup& group(Setting::Section section) const;
  void offer(std::string_view key, bool is_offered) const;
  void add_model_rows();
  void add_data_rows();
  void add_optimizer_rows();
  void add_length_row(Form& form);
  void add_device_rows();
  void take_edit();
  void follow_model();
  void follow_discriminator();
  DataKind data_kind() const;
  void follow_data();
  void follow_new_data();
  void use_models(const QStringList& paths);
  void use_data(QStringList paths);
  void connect_estimates();
  void take_description(const std::optional<DataDescription>& found);
  void estimate();
  void show_estimate(const MemoryEstimate& estimate);

  std::vector<SetupGroup*> groups_;
  std::vector<Form*> forms_;
  Form* columns_;  ///< For the user's own data.
  QLineEdit* discriminator_ = nullptr;
  QLineEdit* folder_ = nullptr;
  ModelBox* model_ = nullptr;
  DataBox* data_ = nullptr;
  QLineEdit* labels_ = nullptr;
  QSpinBox* resolution_ = nullptr;
  QSpinBox* batch_ = nullptr;
  QSpinBox* length_ = nullptr;
  QSpinBox* seeds_ = nullptr;
  QComboBox* length_unit_ = nullptr;
  DeviceBox* device_ = nullptr;
  RecipeList* recipes_;
  std::vector<Change> changes_;  ///< Of a replay, until anything is edited.

  QCheckBox* keep_;
  QLabel* estimate_;
  QPushButton* use_fitting_;
  QPushButton* cancel_;
  Index fitting_batch_ = 0;
  QTimer estimate_timer_;
  QString columns_for_;  ///< The data that the labels and the target were given for.
  std::string given_data_, given_folder_;
  Index training_examples_ = Settings::max_batch;
  bool lacks_labels_ = false;
  bool is_untouched_ = true;
  bool stays_offline_ = false;
  bool reads_afresh_ = false;
  std::optional<Settings> undescribed_;  ///< Of the latest estimate, until its data has been read.
  QueryRunner query_;
};

}  // namespace mantissa::ui
