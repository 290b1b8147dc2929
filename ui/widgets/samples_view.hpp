// A GAN's images from fixed noise, a column a run, or a language model's text, a row a run.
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
  void paint_images(QPainter& painter, std::vector<int> shown) const;
  void paint_texts(QPainter& painter, std::vector<int> shown) const;
  /// Leaves the first `most`, and says so if there were more.
  void keep_first(QPainter& painter, std::vector<int>& shown, int most) const;
  void paint_column(QPainter& painter, int run, QRect column) const;

  const Session& session_;
};

}  // namespace mantissa::ui
