// Where to train: each device of this machine and of those that the user has added.
#pragma once

#include <QComboBox>

#include <map>

#include "core/remote/ssh.hpp"
#include "ui/session/query_runner.hpp"

namespace mantissa::ui {

using remote::Machine;

class DeviceBox final : public QComboBox {
  Q_OBJECT

 public:
  DeviceBox();

  /// The device, and its machine. What is not in the list is added, so that it is never swapped
  /// for another unseen.
  void load(const Settings& settings);
  void store(Settings& settings) const;

  const Machine& machine() const { return machine_; }
  const std::vector<Machine>& machines() const { return machines_; }
  /// With the automatic device.
  void choose(const Machine& machine);
  /// Opens the dialog, and chooses the machine once it has answered.
  void add_machine();
  void forget(const Machine& machine);
  /// On the chosen machine, unless they are known.
  void look_for_devices();

  void showPopup() override;
  /// `CPU`, or `box · GPU 1`. Only the open list has room for the rest.
  QString short_name() const;

 Q_SIGNALS:
  void chosen();
  /// On this machine.
  void found_gpu();

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  void follow_choice();
  void list();
  void list_devices(const std::string& host);
  void add_entry(const std::string& host, const QString& text, const std::string& device,
                 const std::string& tooltip);

  Machine machine_;
  std::string device_ = "auto";
  std::vector<Machine> machines_;
  std::map<std::string, DeviceList> devices_;  ///< By host, for those that have answered.
  std::string asked_host_;
  QueryRunner here_, there_;
};

}  // namespace mantissa::ui
