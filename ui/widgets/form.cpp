#include "ui/widgets/form.hpp"

#include <QAction>
#include <QComboBox>
#include <QEvent>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QSpinBox>
#include <QStyle>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "ui/widgets/plain_text.hpp"

namespace mantissa::ui {

Form::Form(QWidget* parent) : QWidget(parent), layout_(new QFormLayout(this)) {
  layout_->setContentsMargins(0, 0, 0, 0);
  layout_->setFieldGrowthPolicy(QFormLayout::AllNonFixedFieldsGrow);
}

void Form::load(const Settings& settings) const {
  for (const Binding& binding : bindings_) binding.load(settings);
}

void Form::store(Settings& settings) const {
  for (const Binding& binding : bindings_) {
    if (binding.control->isEnabledTo(this)) binding.store(settings);
  }
}

QSpinBox* Form::add_integer(const Row& row, Index Settings::*field, Range range,
                            const QString& lowest_text) {
  auto* box = new QSpinBox;
  box->setRange(static_cast<int>(range.begin), static_cast<int>(range.end - 1));
  box->setSpecialValueText(lowest_text);
  connect(box, &QSpinBox::valueChanged, this, &Form::edited);
  add_row(row, box);
  bindings_.push_back(
      {box,
       [=](const Settings& settings) {
         box->setValue(static_cast<int>(std::clamp(settings.*field, range.begin, range.end - 1)));
       },
       [=](Settings& settings) { settings.*field = box->value(); }});
  return box;
}

QLineEdit* Form::add_text(const Row& row, const QString& placeholder,
                          const std::function<std::string(const Settings&)>& read,
                          const std::function<void(Settings&, const std::string&)>& write) {
  auto* edit = new QLineEdit;
  edit->setPlaceholderText(placeholder);
  connect(edit, &QLineEdit::textChanged, this, &Form::edited);
  add_row(row, edit);
  bindings_.push_back({edit,
                       [=](const Settings& settings) { edit->setText(to_qt(read(settings))); },
                       [=](Settings& settings) {
                         const QString text = edit->text().trimmed();
                         if (!text.isEmpty()) write(settings, text.toStdString());
                       }});
  return edit;
}

QLineEdit* Form::add_number(const Row& row, const QString& placeholder, double Settings::*field) {
  return add_text(
      row, placeholder,
      [=](const Settings& settings) {
        return settings.*field == 0 ? "" : exact_text(settings.*field);
      },
      [=](Settings& settings, const std::string& text) {
        // These are all small numbers, so a comma can only be a decimal one.
        const auto value = parse_double(to_qt(text).replace(',', '.').toStdString());
        if (!value || (*value == 0 && placeholder != "0")) {
          throw InputError(QString(row.label).remove('&').toStdString() + " cannot be \"" + text +
                           "\". Use a positive number like 0.001 or 1e-3, or leave it empty.");
        }
        settings.*field = *value;
      });
}

QComboBox* Form::add_choice(const Row& row, const QStringList& titles,
                            const std::function<int(const Settings&)>& read,
                            const std::function<void(Settings&, int)>& write) {
  auto* box = new QComboBox;
  box->addItems(titles);
  connect(box, &QComboBox::currentIndexChanged, this, &Form::edited);
  add_row(row, box);
  bindings_.push_back({box, [=](const Settings& settings) { box->setCurrentIndex(read(settings)); },
                       [=](Settings& settings) { write(settings, box->currentIndex()); }});
  return box;
}

QLineEdit* Form::add_path(const Row& row, const QString& placeholder, std::string Settings::*field,
                          const std::function<QString()>& choose) {
  QLineEdit* edit = add_text(
      row, placeholder, [=](const Settings& settings) { return settings.*field; },
      [=](Settings& settings, const std::string& text) {
        settings.*field = with_home(to_qt(text)).toStdString();
      });
  add_browse_action(edit, choose);
  return edit;
}

void Form::add_size(const Row& row, const QString& placeholder, Index Settings::*field) {
  add_text(
      row, placeholder,
      [=](const Settings& settings) {
        const std::string rounded = bytes_text(settings.*field);
        if (settings.*field == 0) return std::string();
        return parse_bytes(rounded) == settings.*field ? rounded
                                                       : std::to_string(settings.*field) + " B";
      },
      [=](Settings& settings, const std::string& text) {
        settings.*field = parse_bytes(text).value_or(0);
        if (settings.*field > 0) return;
        throw InputError("The " + row.label.toLower().toStdString() + " cannot be \"" + text +
                         "\". Use a size such as 11GB.");
      });
}

void Form::add_browse_action(QLineEdit* edit, const std::function<QString()>& choose) {
  QAction* browse =
      edit->addAction(style()->standardIcon(QStyle::SP_DirOpenIcon), QLineEdit::TrailingPosition);
  browse->setToolTip("Browse…");
  connect(browse, &QAction::triggered, this, [=] {
    if (const QString path = choose(); !path.isEmpty()) edit->setText(path);
  });
}

void Form::add_row(const Row& row, QWidget* control) {
  control->setObjectName(row.name);
  control->setToolTip(as_tooltip(row.tooltip));
  control->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  QList<QWidget*> parts = control->findChildren<QWidget*>();
  parts.push_back(control);
  for (QWidget* part : parts) {
    if (part->focusPolicy() != Qt::WheelFocus) continue;
    part->setFocusPolicy(Qt::StrongFocus);
    part->installEventFilter(this);
  }
  layout_->addRow(row.label, control);
  layout_->labelForField(control)->setToolTip(control->toolTip());
}

// Scrolling the panel must not change the settings that pass under the pointer.
bool Form::eventFilter(QObject* watched, QEvent* event) {
  if (event->type() != QEvent::Wheel || qobject_cast<QWidget*>(watched)->hasFocus()) return false;
  event->ignore();
  return true;
}

void Form::enable(QWidget* control, bool enabled) const {
  control->setEnabled(enabled);
  layout_->labelForField(control)->setEnabled(enabled);
}

}  // namespace mantissa::ui
