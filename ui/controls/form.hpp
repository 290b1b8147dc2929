// Rows of labelled controls, each bound to a field of the settings.
#pragma once

#include <QWidget>

#include <functional>

#include "core/runs/settings_table.hpp"

class QComboBox;
class QGridLayout;
class QLineEdit;
class QSpinBox;

namespace mantissa::ui {

class Form : public QWidget {
  Q_OBJECT

 public:
  struct Row {
    QString name;  ///< The control's object name.
    QString label;
    QString tooltip;
  };

  explicit Form(QWidget* parent = nullptr);

  /// Each setting must be within its limits.
  void load(const Settings& settings) const;
  /// Throws `InputError` if a text does not hold what it should.
  void store(Settings& settings) const;

  /// A row with the control that suits the setting, which has the setting's key as its name.

  QWidget* add_setting(const Setting& setting, const QString& label = {});
  static Row row_for(const Setting& setting);
  /// Gives it a button that calls `choose` for a path.
  void add_browse_action(QLineEdit* edit, const std::function<QString()>& choose);
  /// For a control that its owner binds.
  void add_row(const Row& row, QWidget* control);

  void bind(QWidget* control, std::function<void(const Settings&)> load,
            std::function<void(Settings&)> store) {
    bindings_.push_back({control, std::move(load), std::move(store)});
  }

  /// Shows or hides the row of a control in any form. A hidden one is not stored, so its setting
  /// keeps the default.
  static void offer(QWidget* control, bool is_offered);

  bool eventFilter(QObject* watched, QEvent* event) override;

 Q_SIGNALS:
  void edited();

 private:
  struct Binding {
    QWidget* control;
    std::function<void(const Settings&)> load;
    std::function<void(Settings&)> store;
  };

  QSpinBox* spin_box_for(const Setting& setting);
  QComboBox* combo_box_for(const Setting& setting);
  QLineEdit* line_edit_for(const Setting& setting);

  QGridLayout* layout_;
  std::vector<Binding> bindings_;
};

/// Shows or hides a control, and the label that was added to the grid just before it.
void show_row(const QGridLayout& grid, QWidget* control, bool shows);

}  // namespace mantissa::ui
