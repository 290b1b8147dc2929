// The list of devices: each GPU with its native formats, or why there is none.
#pragma once

#include <QComboBox>

#include "core/backend/loader.hpp"

namespace mantissa::ui {

class DeviceBox final : public QComboBox {
 public:
  DeviceBox();

  /// Keeps the choice.
  void offer(const GpuModule& gpus, const DeviceInfo& cpu);

  /// As `--device` takes it. One that is not in the list is added, so that it is never swapped
  /// for another unseen.
  std::string device() const;
  void set_device(const std::string& device);

  void showPopup() override;

 private:
  void add_entry(const QString& text, const std::string& device, const std::string& tooltip);
};

}  // namespace mantissa::ui
