// A GAN's images from fixed noise, a column a run.
#pragma once

#include <QWidget>

namespace mantissa::ui {

class Session;

class SamplesView final : public QWidget {
 public:
  explicit SamplesView(const Session& session, QWidget* parent = nullptr);

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  void paint_column(QPainter& painter, int run, QRect column) const;

  const Session& session_;
};

}  // namespace mantissa::ui
