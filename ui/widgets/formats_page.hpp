// One number in every format, with bits that can be flipped.
#pragma once

#include <QWidget>

#include "core/numeric/format.hpp"

class QLabel;
class QLineEdit;
class QSpinBox;
class QTableWidget;
class QToolButton;

namespace mantissa::ui {

class FormatsPage final : public QWidget {
 public:
  FormatsPage();

 private:
  QLayout* make_input_row();
  QLayout* make_bit_row();
  /// The table's rows: the named ones, then the custom one.
  std::vector<Format> formats() const;
  Format chosen_format() const;
  void read_number();
  void flip(int bit);
  void show_table();
  void show_bits();

  double value_ = 0;
  QLineEdit* number_;
  QSpinBox* exponent_bits_;
  QSpinBox* mantissa_bits_;
  QTableWidget* table_;
  QLabel* explanation_;
  std::vector<QToolButton*> bits_;  ///< The least significant first.
};

}  // namespace mantissa::ui
