// The figure editor: a figure or a table with its preview, saved as a file or copied. The choices
// are kept with the experiment.
#pragma once

#include <QDialog>
#include <QTimer>

#include <functional>

#include "ui/charts/chart_export.hpp"

class QComboBox;
class QLabel;
class QLineEdit;
class QPlainTextEdit;
class QStackedWidget;

namespace mantissa::ui {

class FigureForm;
class RunModel;
class Segmented;
class Session;
class TableForm;

class ExportDialog final : public QDialog {
  Q_OBJECT

 public:
  enum class Part : std::uint8_t { Figure, Runs, Table };

  /// Starts with the charts, views and zoom of `shown`.
  ExportDialog(RunModel& model, const ExportRequest& shown, Part part, QWidget* parent);

 Q_SIGNALS:
  void exported(const QString& message);

 protected:
  void resizeEvent(QResizeEvent* event) override;

 private:
  QLayout* make_controls(RunModel& model);
  QLayout* make_file_row();
  QLayout* make_buttons();
  void show_part(Part part);
  bool is_table() const;
  std::string suffix() const;
  void follow_format();
  void preview();
  void save();
  void copy();
  void copy_command();
  OptionTexts table_options() const;
  /// With a file's name, the figure is also kept as what that file shows.
  void keep_choices(const QString& file = {});
  bool attempt(const std::function<void()>& work);

  Session& session_;
  FigureForm* figure_;
  TableForm* table_;
  Segmented* parts_;
  QStackedWidget* forms_;
  QLabel* picture_;
  QPlainTextEdit* text_;
  QComboBox* format_;
  QLineEdit* path_;
  QLabel* problem_;
  QTimer preview_timer_;
  bool has_edited_figure_ = false;
  bool has_edited_table_ = false;
};

}  // namespace mantissa::ui
