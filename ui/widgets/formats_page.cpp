#include "ui/widgets/formats_page.hpp"

#include <QBoxLayout>
#include <QHeaderView>
#include <QLabel>
#include <QLineEdit>
#include <QSpinBox>
#include <QTableWidget>
#include <QToolButton>

#include <cmath>

#include "core/base/text.hpp"
#include "core/numeric/bit_pattern.hpp"
#include "ui/widgets/plain_text.hpp"
#include "ui/widgets/table_style.hpp"

namespace mantissa::ui {
namespace {

constexpr int max_bits = 64;

/// Enough digits to tell a format's neighbours apart.
QString digits_of(double value, const FormatInfo& format) {
  return std::isnan(value)
             ? "–"
             : QString::number(value, 'g', std::min(17, format.mantissa_bits * 3 / 10 + 3));
}

QStringList cells_of(Format format, double value) {
  const FormatInfo& layout = info(format);
  const double rounded = round_to(format, value);
  const auto [below, above] = neighbours_of(format, value);
  // What was typed is held in FP64, so its own error is not known.
  const QString remark = format == Format::FP64
                             ? "the reference"
                             : to_qt(rounding_remark(format, value)).remove("relative error ");
  return {QString("%1 (%2+%3)")
              .arg(to_qt(layout.title()))
              .arg(layout.exponent_bits)
              .arg(layout.mantissa_bits),
          std::isnan(rounded) ? "NaN" : digits_of(rounded, layout),
          remark,
          digits_of(below, layout),
          digits_of(above, layout),
          QString("%1 to %2")
              .arg(layout.smallest(), 0, 'g', 2)
              .arg(layout.largest, 0, 'g', layout.largest < 1e5 ? 5 : 2)};
}

}  // namespace

FormatsPage::FormatsPage()
    : number_(new QLineEdit),
      exponent_bits_(new QSpinBox),
      mantissa_bits_(new QSpinBox),
      table_(new QTableWidget(static_cast<int>(named_formats().size()) + 1, 6)),
      explanation_(plain_label("explanation", this)) {
  table_->setObjectName("formats");
  table_->setAccessibleName("The number in each format");
  table_->setHorizontalHeaderLabels(
      {"Format (bits)", "Stored as", "Relative error", "Next below", "Next above", "Range"});
  table_->setToolTip(
      as_tooltip("Exponent bits give a format its range, and mantissa bits its precision. Choose a "
                 "row to see its bits."));
  table_->setEditTriggers(QAbstractItemView::NoEditTriggers);
  style_as_list(*table_);
  table_->horizontalHeader()->setDefaultAlignment(Qt::AlignLeft | Qt::AlignVCenter);
  table_->horizontalHeader()->setSectionResizeMode(QHeaderView::ResizeToContents);
  table_->horizontalHeader()->setStretchLastSection(true);

  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(0, 6, 0, 0);
  column->addLayout(make_input_row());
  column->addLayout(make_bit_row());
  column->addWidget(explanation_);
  column->addWidget(table_, 1);
  table_->setCurrentCell(static_cast<int>(Format::FP16), 0);
  connect(table_, &QTableWidget::currentCellChanged, this, &FormatsPage::show_bits);
  connect(number_, &QLineEdit::textChanged, this, &FormatsPage::read_number);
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
  add("Custom format: exponent bits", "exponent_bits", exponent_bits_,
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

QLayout* FormatsPage::make_bit_row() {
  auto* row = new QHBoxLayout;
  row->setSpacing(1);
  for (int bit = 0; bit < max_bits; ++bit) {
    QToolButton* button = bits_.emplace_back(new QToolButton(this));
    button->setObjectName(QString("bit%1").arg(bit));
    button->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    button->setMaximumWidth(40);
    button->setFixedHeight(fontMetrics().height() + 16);
    connect(button, &QToolButton::clicked, this, [=, this] { flip(bit); });
    row->insertWidget(0, button, 10);
  }
  row->addStretch(1);
  for (int bit = max_bits - 1; bit > 0; --bit) setTabOrder(bits_[bit], bits_[bit - 1]);
  return row;
}

std::vector<Format> FormatsPage::formats() const {
  std::vector<Format> all;
  for (const FormatInfo& format : named_formats()) all.push_back(format.format);
  all.push_back(
      custom_format(exponent_bits_->value(), mantissa_bits_->value()).value_or(Format::FP32));
  return all;
}

Format FormatsPage::chosen_format() const {
  return formats().at(std::max(0, table_->currentRow()));
}

void FormatsPage::read_number() {
  const std::optional<double> typed =
      parse_double(number_->text().replace(u'−', '-').toStdString());
  value_ = typed.value_or(value_);
  show_table();
  show_bits();
  if (typed) return;
  explanation_->setText("That is not a number yet. Write it like 0.1, -2.5e-8, inf or nan.");
  show_as_error(*explanation_, true);
}

void FormatsPage::flip(int bit) {
  const Format format = chosen_format();
  number_->setText(
      to_qt(exact_text(from_bits(format, to_bits(format, value_) ^ (std::uint64_t{1} << bit)))));
}

void FormatsPage::show_table() {
  int row = 0;
  for (const Format format : formats()) {
    const QStringList cells = cells_of(format, value_);
    for (int column = 0; column < cells.size(); ++column)
      table_->setItem(row, column, new QTableWidgetItem(cells[column]));
    ++row;
  }
}

void FormatsPage::show_bits() {
  const FormatInfo& format = info(chosen_format());
  const std::uint64_t pattern = to_bits(format.format, value_);
  const int count = bit_count(format.format);
  for (int bit = 0; bit < max_bits; ++bit) {
    const std::size_t field = bit == count - 1 ? 0 : bit >= format.mantissa_bits ? 1 : 2;
    QToolButton& button = *bits_[bit];
    button.setVisible(bit < count);
    button.setText((pattern >> bit & 1) != 0 ? "1" : "0");
    button.setToolTip(QString("Flip this bit of the %1.")
                          .arg(std::array{"sign", "exponent", "mantissa"}.at(field)));
    button.setStyleSheet(QString("QToolButton { color: black; padding: 0; border: 0; background: "
                                 "%1 } QToolButton:focus { border: 2px solid black }")
                             .arg(std::array{"#e5b8d1", "#f5cf7a", "#a6d6f2"}.at(field)));
  }
  const double rounded = round_to(format.format, value_);
  QString text = QString("%1: a sign, %2 exponent bits and %3 mantissa bits. Click one to flip it.")
                     .arg(to_qt(format.title()))
                     .arg(format.exponent_bits)
                     .arg(format.mantissa_bits);
  if (std::isfinite(rounded) && rounded != 0) {
    const int exponent = std::max(std::ilogb(rounded), format.min_exponent());
    text += QString(" They hold %1 × 2^%2.")
                .arg(to_qt(exact_text(std::ldexp(rounded, -exponent))))
                .arg(exponent);
  }
  explanation_->setText(text);
  show_as_error(*explanation_, false);
}

}  // namespace mantissa::ui
