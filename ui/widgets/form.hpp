// Rows of labelled controls, each bound to a field of the settings.
#pragma once

#include <QWidget>

#include <functional>

#include "core/runs/settings.hpp"

class QComboBox;
class QFormLayout;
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

  void load(const Settings& settings) const;
  /// Throws `InputError` if a text does not hold what it should.
  void store(Settings& settings) const;

  /// `lowest_text` stands for the lowest value, such as "default".
  QSpinBox* add_integer(const Row& row, Index Settings::*field, Range range,
                        const QString& lowest_text = {});
  /// An empty text is the default.
  QLineEdit* add_text(const Row& row, const QString& placeholder,
                      const std::function<std::string(const Settings&)>& read,
                      const std::function<void(Settings&, const std::string&)>& write);
  QLineEdit* add_number(const Row& row, const QString& placeholder, double Settings::*field);
  /// With a button that calls `choose`.
  QLineEdit* add_path(const Row& row, const QString& placeholder, std::string Settings::*field,
                      const std::function<QString()>& choose);
  void add_size(const Row& row, const QString& placeholder, Index Settings::*field);
  void add_browse_action(QLineEdit* edit, const std::function<QString()>& choose);
  QComboBox* add_choice(const Row& row, const QStringList& titles,
                        const std::function<int(const Settings&)>& read,
                        const std::function<void(Settings&, int)>& write);
  /// For a control that its owner binds.
  void add_row(const Row& row, QWidget* control);

  void bind(QWidget* control, std::function<void(const Settings&)> load,
            std::function<void(Settings&)> store) {
    bindings_.push_back({control, std::move(load), std::move(store)});
  }

  /// A disabled control is not stored, so its setting keeps the default.
  void enable(QWidget* control, bool enabled) const;

  bool eventFilter(QObject* watched, QEvent* event) override;

 Q_SIGNALS:
  void edited();

 private:
  struct Binding {
    QWidget* control;
    std::function<void(const Settings&)> load;
    std::function<void(Settings&)> store;
  };

  QFormLayout* layout_;
  std::vector<Binding> bindings_;
};

}  // namespace mantissa::ui
