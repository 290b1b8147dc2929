// The chosen data: its classes, their counts, some of their images, and what was left out.
#pragma once

#include "ui/controls/card.hpp"
#include "ui/session/query_runner.hpp"

class QLabel;
class QPlainTextEdit;
class QTableWidget;

namespace mantissa::ui {

class DataPage final : public Card {
 public:
  DataPage();

  void show_data(const std::optional<DataDescription>& info, const Settings& settings);

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  void refresh();
  void list_classes(const DataDescription& info);
  void show_images(const Answer& answer);

  QLabel* summary_;
  QTableWidget* classes_;
  QPlainTextEdit* notes_;
  std::optional<DataDescription> info_;
  JobRequest preview_{JobKind::Preview};
  QueryRunner query_;
};

}  // namespace mantissa::ui
