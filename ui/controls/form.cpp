#include "ui/controls/form.hpp"

#include <QAction>
#include <QComboBox>
#include <QEvent>
#include <QFileDialog>
#include <QGridLayout>
#include <QLabel>
#include <QLineEdit>
#include <QSpinBox>

#include <memory>

#include "core/base/text.hpp"
#include "ui/controls/icons.hpp"
#include "ui/controls/plain_text.hpp"

namespace mantissa::ui {

Form::Form(QWidget* parent) : QWidget(parent), layout_(new QGridLayout(this)) {
  layout_->setContentsMargins(0, 0, 0, 0);
  layout_->setVerticalSpacing(tight_gap);
  layout_->setColumnMinimumWidth(0, em(7.8));
  layout_->setColumnStretch(1, 1);
}

void Form::load(const Settings& settings) const {
  for (const Binding& binding : bindings_) binding.load(settings);
}

void Form::store(Settings& settings) const {
  for (const Binding& binding : bindings_) {
    if (binding.control->isEnabledTo(this)) binding.store(settings);
  }
}

Form::Row Form::row_for(const Setting& setting) {
  return {to_qt(setting.key), to_qt(setting.label),
          (to_qt(setting.help) + ". " + to_qt(setting.details)).trimmed()};
}

QWidget* Form::add_setting(const Setting& setting, const QString& label) {
  QWidget* control = nullptr;
  if (!setting.titles.empty()) {
    control = combo_box_for(setting);
  } else if (setting.is<Index>() && setting.limits.max <= std::numeric_limits<int>::max()) {
    control = spin_box_for(setting);
  } else {
    control = line_edit_for(setting);
  }
  Row row = row_for(setting);
  if (!label.isEmpty()) row.label = label;
  add_row(row, control);
  return control;
}

// It holds only an `int`, so a setting that may be larger gets a line of text.
QSpinBox* Form::spin_box_for(const Setting& setting) {
  const auto member = std::get<Index Settings::*>(setting.member);
  auto* box = new QSpinBox;
  box->setRange(
      static_cast<int>(std::min(static_cast<Index>(setting.limits.min), Settings{}.*member)),
      static_cast<int>(setting.limits.max));
  box->setSpecialValueText(to_qt(setting.unset));
  connect(box, &QSpinBox::valueChanged, this, &Form::edited);
  bind(
      box, [=](const Settings& settings) { box->setValue(static_cast<int>(settings.*member)); },
      [=](Settings& settings) { settings.*member = box->value(); });
  return box;
}

// The first title is the default's, and the last ones are those of the other values.
QComboBox* Form::combo_box_for(const Setting& setting) {
  const std::string default_text = setting.text_in({});
  Names values = setting.choices();
  if (setting.is<bool>()) values = {default_text == "true" ? "false" : "true"};
  auto* box = new QComboBox;
  for (const std::string_view title : setting.titles)
    box->addItem(to_qt(title), to_qt(default_text));
  for (int back = 1; back <= std::ssize(values); ++back)
    box->setItemData(box->count() - back, to_qt(values[values.size() - back]));
  connect(box, &QComboBox::currentIndexChanged, this, &Form::edited);
  bind(
      box,
      [=, &setting](const Settings& settings) {
        box->setCurrentIndex(box->findData(to_qt(setting.text_in(settings))));
      },
      [=, &setting](Settings& settings) {
        setting.reset(settings);
        if (box->currentIndex() > 0)
          setting.parse(box->currentData().toString().toStdString(), settings, setting.label);
      });
  return box;
}

// An empty text is the default.
QLineEdit* Form::line_edit_for(const Setting& setting) {
  const bool is_path = setting.kind == Setting::Kind::File || setting.kind == Setting::Kind::Folder;
  auto* edit = new QLineEdit;
  edit->setPlaceholderText(to_qt(setting.unset.empty() ? setting.text_in({}) : setting.unset));
  // A value need not survive as text: a path may end in a space, or may not be UTF-8.
  const auto loaded = std::make_shared<std::pair<QString, Settings>>();
  connect(edit, &QLineEdit::textChanged, this, &Form::edited);
  bind(
      edit,
      [=, &setting](const Settings& settings) {
        std::string text = setting.has_default(settings) ? "" : setting.text_in(settings);
        if (const Index bytes = parse_integer(text).value_or(0);
            setting.kind == Setting::Kind::Bytes && bytes > 0)
          text = parse_bytes(bytes_text(bytes)) == bytes ? bytes_text(bytes) : text + " B";
        edit->setText(to_qt(text));
        *loaded = {edit->text(), settings};
      },
      [=, &setting](Settings& settings) {
        if (edit->text() == loaded->first) {
          std::visit([&](auto member) { settings.*member = loaded->second.*member; },
                     setting.member);
          return;
        }
        QString text = edit->text().trimmed();
        // These are all small numbers, so a comma can only be a decimal one.
        if (setting.is_real()) text.replace(',', '.');
        if (!text.isEmpty())
          setting.parse((is_path ? with_home(text) : text).toStdString(), settings, setting.label);
      });
  if (!is_path) return edit;
  add_browse_action(edit, [this, &setting] {
    return setting.kind == Setting::Kind::File
               ? QFileDialog::getOpenFileName(this, to_qt(setting.label))
               : QFileDialog::getExistingDirectory(this, to_qt(setting.label));
  });
  return edit;
}

void Form::add_browse_action(QLineEdit* edit, const std::function<QString()>& choose) {
  QAction* browse = edit->addAction(line_icon("folder"), QLineEdit::TrailingPosition);
  browse->setText("Browse…");
  browse->setToolTip("Browse… (Alt+Down)");
  browse->setShortcut(Qt::ALT | Qt::Key_Down);
  browse->setShortcutContext(Qt::WidgetShortcut);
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
  auto* label = new QLabel(row.label);
  label->setBuddy(control);
  label->setToolTip(control->toolTip());
  control->setAccessibleName(QString(row.label).remove('&'));
  const int place = layout_->count() / 2;
  layout_->addWidget(label, place, 0);
  layout_->addWidget(control, place, 1);
}

// Scrolling the panel must not change the settings that pass under the pointer.
bool Form::eventFilter(QObject* watched, QEvent* event) {
  if (event->type() != QEvent::Wheel || qobject_cast<QWidget*>(watched)->hasFocus()) return false;
  event->ignore();
  return true;
}

void Form::offer(QWidget* control, bool is_offered) {
  control->setEnabled(is_offered);
  show_row(*qobject_cast<Form*>(control->parentWidget())->layout_, control, is_offered);
}

void show_row(const QGridLayout& grid, QWidget* control, bool shows) {
  for (QWidget* part : {control, grid.itemAt(grid.indexOf(control) - 1)->widget()})
    part->setVisible(shows);
}

}  // namespace mantissa::ui
