// Adds a machine that the user's ssh reaches, once a test of the connection has listed its GPUs.
#pragma once

#include <QDialog>

#include "core/remote/ssh.hpp"
#include "ui/session/query_runner.hpp"

class QLabel;
class QLineEdit;
class QPushButton;

namespace mantissa::ui {

class MachineDialog final : public QDialog {
  Q_OBJECT

 public:
  explicit MachineDialog(QWidget* parent);

 Q_SIGNALS:
  void added(const mantissa::remote::Machine& machine, const mantissa::DeviceList& devices);

 private:
  remote::Machine machine() const;
  void test();
  void show_devices(const Answer& answer);
  void report(const QString& text, bool is_error);

  QLineEdit* host_;
  QLineEdit* command_;
  QLabel* outcome_;
  QPushButton* test_;
  QPushButton* add_;
  std::optional<DeviceList> devices_;
  QueryRunner query_;
};

}  // namespace mantissa::ui
