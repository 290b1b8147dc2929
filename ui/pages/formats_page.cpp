#include "ui/pages/formats_page.hpp"

#include <QLabel>
#include <QLineEdit>
#include <QSpinBox>
#include <QVBoxLayout>

#include "core/base/text.hpp"
#include "core/numeric/bit_pattern.hpp"
#include "ui/controls/plain_text.hpp"
#include "ui/pages/bits_view.hpp"

namespace mantissa::ui {

FormatsPage::FormatsPage(ViewState& state, const QString& prefix)
    : ChartPage(state, prefix),
      number_(new QLineEdit),
      exponent_bits_(new QSpinBox),
      mantissa_bits_(new QSpinBox),
      bits_(new BitsView),
      explanation_(muted_label("explanation", Type::Small)) {
  auto* number = new Card;
  auto* inside = new QVBoxLayout(number);
  inside->setContentsMargins(wide_gap, usual_gap, wide_gap, usual_gap);
  inside->setSpacing(tight_gap);
  inside->addLayout(make_input_row());
  inside->addWidget(bits_);
  inside->addWidget(explanation_);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->addWidget(number);
  column->addWidget(card("ranges"), 1);
  offer(number);
  connect(number_, &QLineEdit::textChanged, this, &FormatsPage::read_number);
  connect(bits_, &BitsView::format_chosen, this, &FormatsPage::explain);
  connect(bits_, &BitsView::flipped, this,
          [this](double value) { number_->setText(to_qt(exact_text(value))); });
  connect(&state, &ViewState::selection_changed, this, &FormatsPage::schedule_refresh);
  number_->setText("0.1");
}

QLayout* FormatsPage::make_input_row() {
  auto* row = new QHBoxLayout;
  const auto add = [&](const QString& text, const QString& name, QWidget* control,
                       const QString& tooltip) {
    auto* label = new QLabel(text);
    label->setBuddy(control);
    control->setObjectName(name);
    control->setToolTip(tooltip);
    row->addWidget(label);
    row->addWidget(control);
  };
  add("Number", "number", number_, "Try 0.1, 65520, 1e-8, 257, inf or nan.");
  add("Last row: exponent bits", "exponent_bits", exponent_bits_,
      "Each one more squares the range.");
  add("mantissa bits", "mantissa_bits", mantissa_bits_, "Each one more halves the error.");
  exponent_bits_->setRange(min_exponent_bits, max_exponent_bits);
  mantissa_bits_->setRange(min_mantissa_bits, max_mantissa_bits);
  exponent_bits_->setValue(6);
  mantissa_bits_->setValue(9);
  for (QSpinBox* box : {exponent_bits_, mantissa_bits_})
    connect(box, &QSpinBox::valueChanged, this, &FormatsPage::read_number);
  return row;
}

void FormatsPage::read_number() {
  const std::optional<double> typed =
      parse_double(number_->text().replace(u'−', '-').toStdString());
  value_ = typed.value_or(value_);
  std::vector<Format> formats;
  for (const FormatInfo& format : named_formats()) formats.push_back(format.format);
  formats.push_back(
      custom_format(exponent_bits_->value(), mantissa_bits_->value()).value_or(Format::FP32));
  bits_->show_number(value_, formats);
  explain();
  if (typed) return;
  explanation_->setText("That is not a number yet. Write it like 0.1, -2.5e-8, inf or nan.");
  show_as_error(*explanation_, true);
}

void FormatsPage::explain() {
  const FormatInfo& format = info(bits_->chosen_format());
  const double rounded = round_to(format.format, value_);
  QString text =
      QString("%1 has %2 exponent bits for its range and %3 mantissa bits for its precision.")
          .arg(to_qt(format.title()))
          .arg(format.exponent_bits)
          .arg(format.mantissa_bits);
  if (std::isfinite(rounded) && rounded != 0) {
    const int exponent = std::max(std::ilogb(rounded), format.min_exponent());
    text += QString(" They hold %1 × 2^%2.")
                .arg(to_qt(exact_text(std::ldexp(rounded, -exponent))))
                .arg(exponent);
  }
  if (std::isinf(rounded) && std::isfinite(value_))
    text += QString(" The number overflows, since the largest is %1.")
                .arg(stored_text(format, format.largest));
  if (const auto [below, above] = neighbours_of(format.format, value_);
      !std::isnan(below) && !std::isnan(above))
    text += QString(" Its neighbours are %1 and %2.")
                .arg(stored_text(format, below), stored_text(format, above));
  explanation_->setText(text + " Click a bit to flip it.");
  show_as_error(*explanation_, false);
}

}  // namespace mantissa::ui
