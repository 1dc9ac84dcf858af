package risk

// translations gives an English word the words of other languages that mean
// it: Spanish, Portuguese, French, Italian, German, Dutch, Swedish, Russian,
// Turkish and Indonesian, then Chinese, Japanese and Korean. None may also be
// an English word.
//
//nolint:misspell // The words are not English.
var translations = map[string]string{
	"get": `obtener obtiene obtén obter obtém consultar consulta devuelve retorna recupera recuperar mostrar muestra mostra
		obtenir obtient récupérer récupère afficher affiche retourne ottieni ottiene restituisce abrufen ruft holt liefert zeigt
		anzeigen ophalen haal hämta hämtar visar получить получает получение возвращает показать getir getirir göster
		gösterir goster döndürür listeler ambil
		mendapatkan listar lista lister liste listet auflisten список listele leer lê ler lire leggi lesen liest
		获取 獲取 取得 读取 讀取 查看 列出 列举 显示 顯示 返回 浏览 查阅 检查 檢查 验证 校验 抓取 爬取 截图 推荐 预览 列表 获得
		一覧 表示 参照 조회 가져 목록 확인`,
	"search": `buscar busca pesquisar pesquisa procurar rechercher recherche chercher cerca suchen sucht suche zoek zoeken sök
		söker найти поиск ищет cari verificar verifica validar vérifier prüft 搜索 搜尋 查找 检索 檢索 搜寻 検索 검색`,
	"query": `查询 查詢`,
	"calculate": `calcular calcula calculer calcule calcola berechnen berechnet beräkna analizar analiza analisar analyser
		analysiert analysera extrahiert extraer extrair sammanfatta comparar вычислить рассчитать анализ
		计算 計算 分析 解析 统计 統計 比较 识别 评估 总结 预测 提取 抽出 계산 분석`,
	"convert":  `convertir convierte converte konvertiert traducir traduzir 转换 轉換 转为 翻译 格式化 変換 翻訳 변환`,
	"generate": `generar genera gerar gera générer génère generiert generieren 生成 导出 绘制 合成`,
	"create": `crear crea criar cria créer crée creare erstellen erstellt anlegen aanmaken skapa создать создает создаёт
		создание oluştur oluşturur olustur ekler kaydet buat agregar agrega añadir añade adicionar adiciona ajouter
		ajoute aggiungi hinzufügen toevoegen
		добавить добавляет ekle tambah guardar guarda salvar enregistrer speichern speichert сохранить registrar cadastrar subir
		创建 創建 建立 新建 新增 添加 插入 保存 写入 寫入 上传 上傳 导入 提交 注册 复制 作成 追加 登録 投稿 생성 추가 저장 등록`,
	"update": `actualizar actualiza atualizar atualiza modificar modifica editar edita cambiar alterar modifie aggiorna
		aktualisieren aktualisiert ändern ändert bearbeiten bijwerken uppdatera обновить обновляет изменить güncelle
		günceller guncelle düzenler değiştirir ayarlar ubah
		reactivar reactiva activar desactivar asignar mover marcar
		更新 修改 编辑 編輯 设置 設置 設定 移动 重命名 合并 启用 禁用 绑定 替换 标记 关闭 切换 点赞 変更 編集 수정 변경 설정 업데이트`,
	"send": `enviar envía envia envoyer envoie invia senden sendet verstuur skicka отправить отправляет gönder kirim publicar
		发送 發送 发布 發布 推送 回复 分享 送信 전송 발송`,
	"manage":  `gestionar gestiona administrar gerenciar gérer gère verwalten verwaltet управление 管理 관리`,
	"perform": `realizar realiza effectuer effectue 进行 发起`,
	"execute": `ejecutar ejecuta executar executa exécuter exécute esegui esegue ausführen uitvoeren kör выполнить выполняет
		çalıştır jalankan 执行 執行 调用 运行 運行 触发 実行 실행`,
	"restart": `iniciar inicia detener reiniciar desplegar démarrer arrêter déployer avvia starten startet stoppen запустить
		остановить 启动 啟動 停止 重启 部署 暂停 安装 起動 시작 중지 배포`,
	"click": `clicar cliquer klicken klickt navegar 点击 點擊 导航 滑动 滚动 拖拽 按键 クリック 클릭`,
	"delete": `eliminar elimina borrar borra excluir exclui apagar deletar deleta remover supprimer supprime effacer efface
		cancella rimuovi löschen löscht lösche entfernen entfernt verwijder verwijderen radera удалить удаляет удаление
		очистить sil siler kaldır kaldırır kaldir hapus menghapus usuń 删除 刪除 移除 清空 清除 清理 销毁 卸载 重置 削除 消去 삭제 제거`,
	"cancel": `cancelar cancela anular annuler annule annulla stornieren abbrechen отменить iptal 取消 终止 撤销 撤单 キャンセル 취소`,
	"pay": `pagar payer pagare bezahlen zahlen betala оплатить bayar comprar acheter kaufen купить vender vendre
		verkaufen продать reembolsar rembourser überweisen transferir 支付 付款 转账 轉帳 退款 购买 購買 买入 卖出 下单 提现 充值
		支払 送金 購入 返金 결제 송금 구매 환불 매수 매도`,

	"and":         `y und och 并 並 和 及 或 然后 、`,
	"including":   `包含 包括 incluyendo`,
	"not":         `nicht não pas sin sem ohne не 不会 不能 不要 不可 无法 请勿`,
	"all":         `todos todas tous toutes alle все 所有 全部 批量 すべて 全て 모든`,
	"the":         `el la los las un una um uma le les une der das ein eine einen`,
	"information": `información informações informationen 信息 資訊 详情 状态 记录 历史 情報 정보`,
	"payment":     `pago pagamento paiement zahlung платеж`,
	"order":       `pedido commande bestellung заказ 订单 注文`,
	"code":        `código comando 代码 命令 脚本 コマンド`,
	"image":       `imagen imagem 图片 图像 视频 语音 音频 画像`,
	"chart":       `图表 二维码`,
	"readonly":    `只读`,
	"trash":       `papelera lixeira corbeille papierkorb 回收站`,
}
