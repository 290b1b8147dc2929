// The controls of a figure. Each edits one option of `mantissa export`.
#pragma once

#include <QWidget>

#include <optional>

#include "ui/charts/figure_options.hpp"

class QCheckBox;
class QComboBox;
class QDoubleSpinBox;
class QGridLayout;
class QLineEdit;
class QPlainTextEdit;

namespace mantissa::ui {

class FigureForm final : public QWidget {
  Q_OBJECT

 public:
  /// It begins with the charts and views of `shown`, and with what was last saved for those charts.
  FigureForm(const RunSet& runs, const ExportRequest& shown);

  /// Throws `InputError`.
  ExportRequest request() const;
  /// The measure or the setting across, which a sweep's grid shares with its figure.
  QComboBox& view(const std::string& key) const { return *views_.at(key); }
  /// A shortcut can press a button while a size is still being typed.
  void finish_typing();
  /// Offers the figures that were saved as files. `current` is the file of the one that is open.
  void list_saved(const QString& current);

 Q_SIGNALS:
  void edited();
  /// Choosing another chart or view edits neither of them.
  void about_to_switch();
  void switched();
  void reopened(const QString& file);
  void paper_chosen();

 private:
  void add_row(QWidget* label, QWidget* control);
  void add_row(const QString& label, const QString& name, QWidget* control);
  void add_saved_row();
  void add_chart_row();
  int offer_chart(const std::string& key);
  void add_view_rows();
  void add_size_rows();
  void add_text_rows();
  void add_range_row();
  void set(const std::string& key, const std::optional<std::string>& text);
  void switch_to(OptionTexts wanted);
  void choose_preset(const std::string& preset);
  void choose_second_panel(const QString& measure);
  void choose_view(const std::string& key, const QString& text);
  void load();
  void load_size();
  void store_size();
  void store_texts();

  const RunSet& runs_;
  OptionTexts shown_, options_;
  QGridLayout* grid_;
  QComboBox* saved_ = nullptr;
  QComboBox* chart_ = nullptr;
  QComboBox* preset_ = nullptr;
  std::map<std::string, QComboBox*> views_;
  QDoubleSpinBox* width_ = nullptr;
  QDoubleSpinBox* height_ = nullptr;
  QComboBox* unit_ = nullptr;
  QCheckBox* has_title_ = nullptr;
  QLineEdit* title_ = nullptr;
  QCheckBox* has_caption_ = nullptr;
  QPlainTextEdit* caption_ = nullptr;
  std::map<std::string, QLineEdit*> ranges_;
  QString default_caption_;
  bool is_loading_ = false;
};

}  // namespace mantissa::ui
