// Chooses which charts to export, how large and where, with a preview.
#pragma once

#include <QDialog>

#include "ui/charts/chart_export.hpp"

class QComboBox;
class QLabel;
class QLineEdit;
class QSpinBox;

namespace mantissa::ui {

class ExportDialog final : public QDialog {
  Q_OBJECT

 public:
  /// Starts with the charts, views and zoom of `request`.
  ExportDialog(const RunSet& runs, ExportRequest request, QWidget* parent);

 Q_SIGNALS:
  void exported(const QString& message);

 private:
  QLayout* make_size_row();
  QLayout* make_file_row();
  ExportRequest request() const;
  void follow_chart();
  void follow_format();
  void preview();
  void save();
  bool attempt(const std::function<void()>& work);

  const RunSet& runs_;
  ExportRequest shown_;
  QComboBox* chart_;
  QComboBox* format_;
  QComboBox* preset_;
  QSpinBox* width_;
  QSpinBox* height_;
  QLineEdit* path_;
  QLabel* preview_;
  QLabel* problem_;
};

}  // namespace mantissa::ui
