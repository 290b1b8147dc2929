// The chosen data: its classes, their counts, some of their images, and what was left out.
#pragma once

#include <QWidget>

#include "ui/session/estimator.hpp"

class QLabel;
class QPlainTextEdit;
class QTableWidget;

namespace mantissa::ui {

class DataPage final : public QWidget {
 public:
  DataPage();

  void show_data(const std::optional<DataInfo>& info);

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  void refresh();
  void list_classes(const DataInfo& info);
  void show_images(const DataPreview& preview);

  QLabel* summary_;
  QTableWidget* classes_;
  QPlainTextEdit* notes_;
  std::optional<DataInfo> info_;
  Estimator estimator_;
};

}  // namespace mantissa::ui
