// A GAN's images from fixed noise beside real ones, or a language model's text, a row a run.
#pragma once

#include <QImage>

#include "ui/controls/card.hpp"
#include "ui/session/query_runner.hpp"

namespace mantissa::ui {

class Session;

class SamplesView final : public Card {
 public:
  explicit SamplesView(const Session& session);

  const std::vector<QImage>& real_images() const { return real_; }
  QSize minimumSizeHint() const override;

 protected:
  void paintEvent(QPaintEvent* event) override;
  void showEvent(QShowEvent* event) override;

 private:
  struct Column {
    QString name, state;
    QColor colour;
    std::vector<QImage> images;
  };

  /// The visible runs that have samples of the latest one's kind.
  std::vector<int> shown_runs() const;
  void refresh();
  void take_real_images(const Answer& answer);
  void paint_images(QPainter& painter, std::vector<int> shown, QRectF room) const;
  void paint_texts(QPainter& painter, const std::vector<int>& shown, QRectF room) const;
  /// Takes its line from the room.
  void note_omission(QPainter& painter, std::size_t drawn, std::size_t all, QRectF& room) const;

  const Session& session_;
  std::vector<QImage> real_;
  std::optional<Settings> real_for_;
  QueryRunner query_;
};

}  // namespace mantissa::ui
